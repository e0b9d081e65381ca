#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace weightmap {

/// Element types. A container from a later release may hold others, whose bytes stay readable.
/// Only inputs and outputs can be of `string`, whose elements are `std::string_view`s of any bytes.
/// Only tensors can be of `qint8`: floats in 8 bits with scales, which `Tensor::read_floats` gives.
enum class DType : std::uint8_t {
  f32,
  f64,
  f16,
  bf16,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  boolean,
  c64,
  c128,
  string,
  qint8
};

/// The bit patterns of the 16-bit floats, for typed views.
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

/// Bytes per element, or 0 for a type that this release does not know.
[[nodiscard]] std::size_t dtype_size(DType dtype) noexcept;

/// NumPy's name ("float32", "bfloat16", "bool"), "qint8" or "unknown".
[[nodiscard]] std::string_view dtype_name(DType dtype) noexcept;

/// The dtype whose elements are `T`.
template <typename T>
[[nodiscard]] constexpr DType dtype_of() noexcept {
  if constexpr (std::is_same_v<T, float>) {
    return DType::f32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::f64;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return DType::f16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return DType::bf16;
  } else if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::c64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DType::c128;
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    return DType::string;
  } else {
    static_assert(std::is_integral_v<T> && sizeof(T) <= 8, "no dtype has elements of this type");
    constexpr int kWidthStep = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? DType::i8 : DType::u8) + kWidthStep);
  }
}

}  // namespace weightmap
