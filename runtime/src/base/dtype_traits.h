// One row for each dtype. Dtypes are only ever appended, so their order means nothing.
#pragma once

#include <weightmap/dtype.h>

namespace weightmap {

struct DTypeTraits {
  enum class Family : std::uint8_t { unknown, real_float, integer, boolean, complex, string, quantized };

  std::string_view name;  ///< NumPy's.
  std::size_t size;
  Family family;

  [[nodiscard]] constexpr bool is_integer() const { return family == Family::integer; }
  /// Not complex.
  [[nodiscard]] constexpr bool is_float() const { return family == Family::real_float; }
  [[nodiscard]] constexpr bool is_complex() const { return family == Family::complex; }
  /// A float, an integer or a truth value.
  [[nodiscard]] constexpr bool is_real() const { return is_float() || is_integer() || family == Family::boolean; }
};

constexpr DTypeTraits dtype_traits(DType dtype) {
  using Family = DTypeTraits::Family;
  // clang-format off
  switch (dtype) {
    case DType::f32:     return {"float32",    4,  Family::real_float};
    case DType::f64:     return {"float64",    8,  Family::real_float};
    case DType::f16:     return {"float16",    2,  Family::real_float};
    case DType::bf16:    return {"bfloat16",   2,  Family::real_float};
    case DType::i8:      return {"int8",       1,  Family::integer};
    case DType::i16:     return {"int16",      2,  Family::integer};
    case DType::i32:     return {"int32",      4,  Family::integer};
    case DType::i64:     return {"int64",      8,  Family::integer};
    case DType::u8:      return {"uint8",      1,  Family::integer};
    case DType::u16:     return {"uint16",     2,  Family::integer};
    case DType::u32:     return {"uint32",     4,  Family::integer};
    case DType::u64:     return {"uint64",     8,  Family::integer};
    case DType::boolean: return {"bool",       1,  Family::boolean};
    case DType::c64:     return {"complex64",  8,  Family::complex};
    case DType::c128:    return {"complex128", 16, Family::complex};
    case DType::string:  return {"string", sizeof(std::string_view), Family::string};
    case DType::qint8:   return {"qint8",      1,  Family::quantized};
  }
  // clang-format on
  return {"unknown", 0, Family::unknown};
}

}  // namespace weightmap
