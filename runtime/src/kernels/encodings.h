// The ways in which the kernels can read a weight where it lies.
//
// A new encoding needs a row here, a case in `with_elements` and a `load` (vectors-inl.h), and an encoder in
// converter/src/writer. The build fails until it has them all.
#pragma once

#include <weightmap/dtype.h>

#include <array>
#include <cstdint>
#include <optional>

namespace weightmap::kernels {

enum class Encoding : std::uint8_t { f32, f16, bf16, int8 };

struct EncodingTraits {
  Encoding encoding;
  DType dtype;  ///< Of a tensor that is stored this way.
  std::int64_t element_bytes;
};

inline constexpr std::array<EncodingTraits, 4> kEncodings = {{
    {Encoding::f32, DType::f32, 4},
    {Encoding::f16, DType::f16, 2},
    {Encoding::bf16, DType::bf16, 2},
    {Encoding::int8, DType::qint8, 1},
}};

constexpr const EncodingTraits& traits_of(Encoding encoding) {
  switch (encoding) {
    case Encoding::f32:
      break;
    case Encoding::f16:
      return std::get<1>(kEncodings);
    case Encoding::bf16:
      return std::get<2>(kEncodings);
    case Encoding::int8:
      return std::get<3>(kEncodings);
  }
  return std::get<0>(kEncodings);
}

/// Empty if the kernels cannot read weights of that dtype.
constexpr std::optional<Encoding> find_encoding(DType dtype) {
  for (const EncodingTraits& traits : kEncodings) {
    if (traits.dtype == dtype) return traits.encoding;
  }
  return std::nullopt;
}

}  // namespace weightmap::kernels
