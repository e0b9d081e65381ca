// Gathering one input from JSON values or from binary data.
#pragma once

#include <weightmap/array.h>
#include <weightmap/dtype.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/server/protocol/json_document.h"

namespace weightmap::server {

using Lengths = std::vector<std::int64_t>;

inline constexpr std::size_t kMaxRank = 8;

/// Whether it is {"b64": "..."}.
bool is_base64_object(JsonValue value);

/// The lengths of a nested list, by its first element at each depth.
Lengths nested_shape(JsonValue value);

/// Its strings point into the JSON document or the binary data, which must outlive it. All functions throw a `Refusal`.
class InputTensor {
 public:
  InputTensor(std::string_view name, DType dtype) : name_(name), dtype_(dtype) {}
  // A copy's decoded strings would point into the original.
  InputTensor(InputTensor&&) = default;
  InputTensor& operator=(InputTensor&&) = default;

  /// Appends the values of a nested list, which must have exactly this shape.
  void append(JsonValue value, std::span<const std::int64_t> shape);
  /// Takes little-endian numbers, or strings that each follow a length of 4 bytes.
  void assign_binary(std::string_view bytes);

  /// Refuses a shape that does not hold exactly the values that were given.
  void set_shape(Lengths shape);
  [[nodiscard]] ArrayView view() const;

 private:
  void append_values(JsonValue list, bool is_lone);
  template <typename T>
  T element_of(JsonValue value);
  template <typename... Parts>
  [[noreturn]] void reject(const Parts&... parts) const;

  std::string_view name_;
  DType dtype_;
  Lengths shape_;
  std::vector<std::byte> bytes_;  // A copy even of binary data, which may lie at any address.
  std::list<std::string> decoded_;
};

std::vector<ArrayView> views_of(std::span<const InputTensor> tensors);

}  // namespace weightmap::server
