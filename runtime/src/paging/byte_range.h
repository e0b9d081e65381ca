#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "runtime/src/base/sizes.h"

namespace weightmap {

/// The unit of fetching: one huge page, and short enough to wait for when a model closes.
inline constexpr std::uint64_t kWindowSize = std::uint64_t{2} << 20;

/// Counted from the start of a container.
struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  [[nodiscard]] constexpr std::uint64_t end() const { return offset + size; }
  bool operator==(const ByteRange&) const = default;
};

/// `range`, cut at every multiple of `unit`.
inline std::vector<ByteRange> split(ByteRange range, std::uint64_t unit) {
  std::vector<ByteRange> pieces;
  for (std::uint64_t offset = range.offset; offset < range.end(); offset = pieces.back().end()) {
    pieces.push_back({offset, std::min(unit - offset % unit, range.end() - offset)});
  }
  return pieces;
}

/// The whole, aligned units within `range`.
constexpr ByteRange interior(ByteRange range, std::uint64_t unit) {
  const std::uint64_t start = round_up(range.offset, unit);
  const std::uint64_t end = range.end() / unit * unit;
  return start < end ? ByteRange{start, end - start} : ByteRange{};
}

}  // namespace weightmap
