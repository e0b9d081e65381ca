// TensorFlow's DataType enumeration.
#pragma once

#include <weightmap/dtype.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weightmap::converter::tensorflow {

inline constexpr std::uint64_t kStringType = 7;
inline constexpr std::uint64_t kResourceType = 20;
inline constexpr std::uint64_t kVariantType = 21;
/// Added to a type's number where TF1 passes a variable by reference.
inline constexpr std::uint64_t kReferenceOffset = 100;

/// The dtype with the same bytes, if a container has one. Quantised integers are plain integers.
std::optional<DType> container_dtype(std::uint64_t data_type);

/// The number for a name such as "DT_FLOAT"; 0, the invalid type, for an unknown one.
std::uint64_t data_type_named(std::string_view name);

/// Such as "float32", "string" or "quint8".
std::string data_type_name(std::uint64_t data_type);

/// Its integers stand for real numbers, on a scale that other tensors give.
bool is_quantised(std::uint64_t data_type);

/// The line of the summary for a tensor that no container can hold, such as "vocabulary (string)".
std::string skipped_tensor(std::string_view name, std::uint64_t data_type);

}  // namespace weightmap::converter::tensorflow
