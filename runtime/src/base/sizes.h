// Overflow-safe arithmetic on sizes that come from files.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

namespace weightmap {

/// The bytes that `shape` takes, or nothing if a length is negative or the non-zero lengths pass 2^62 bytes.
inline std::optional<std::uint64_t> byte_size(std::span<const std::int64_t> shape, std::uint64_t element_size) {
  std::uint64_t size = element_size;
  bool empty = false;
  for (const std::int64_t length : shape) {
    empty = empty || length == 0;
    const auto factor = static_cast<std::uint64_t>(std::max<std::int64_t>(length, 1));
    if (length < 0 || __builtin_mul_overflow(size, factor, &size) || size > std::uint64_t{1} << 62) {
      return std::nullopt;
    }
  }
  return empty ? 0 : size;
}

/// Whether [offset, offset + size) lies within [0, total).
constexpr bool range_fits(std::uint64_t offset, std::uint64_t size, std::uint64_t total) {
  return offset <= total && size <= total - offset;
}

template <typename Integer>
constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

/// Rounds toward minus infinity, whatever the signs.
constexpr std::int64_t divide_down(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor != 0 && (value < 0) != (divisor < 0) ? 1 : 0);
}

template <typename Integer>
constexpr Integer round_up(Integer value, Integer multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace weightmap
