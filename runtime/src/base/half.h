// Exact widening of the 16-bit floats, one value at a time.
#pragma once

#include <weightmap/dtype.h>

#include <bit>
#include <cstdint>

namespace weightmap {

inline float to_float(BFloat16 value) { return std::bit_cast<float>(static_cast<std::uint32_t>(value) << 16); }

inline float to_float(Float16 value) {
  const auto bits = static_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7FFF;
  std::uint32_t wide = (magnitude << 13) + ((127U - 15U) << 23);
  if (magnitude >= 0x7C00) wide |= 0x7F800000;  // Infinity or NaN.
  if (magnitude < 0x0400) wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(wide | (bits & 0x8000) << 16);
}

}  // namespace weightmap
