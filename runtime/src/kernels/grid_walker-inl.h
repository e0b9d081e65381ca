#pragma once

#include "runtime/src/kernels/vectors-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// Gives the offsets of a grid's points in order, with no division after the first.
class GridWalker {
 public:
  GridWalker(const Grid& grid, Index first) : grid_(grid) {
    for (int axis = 3; axis >= 0 && first > 0; --axis) {
      position_[axis] = first % grid.lengths[axis];
      first /= grid.lengths[axis];
      offset_ += position_[axis] * grid.strides[axis];
    }
  }

  HWY_INLINE Index next() {
    const Index current = offset_;
    WEIGHTMAP_UNROLL
    for (int axis = 3; axis >= 0; --axis) {
      offset_ += grid_.strides[axis];
      if (HWY_LIKELY(++position_[axis] < grid_.lengths[axis])) break;
      offset_ -= grid_.lengths[axis] * grid_.strides[axis];
      position_[axis] = 0;
    }
    return current;
  }

  [[nodiscard]] Index left_in_line() const { return grid_.lengths[3] - position_[3]; }

  /// Gives the next offset, and passes `count` points of its line.
  HWY_INLINE Index skip(Index count) {
    const Index first = offset_;
    offset_ += (count - 1) * grid_.strides[3];
    position_[3] += count - 1;
    next();
    return first;
  }

  /// Gives the next `count` offsets. The entries after those keep their values, or get later offsets of the grid.
  template <std::size_t kMost>
  HWY_INLINE void take(Index count, Index (&offsets)[kMost]) {
    if (HWY_UNLIKELY(position_[3] + static_cast<Index>(kMost) >= grid_.lengths[3])) {
      for (Index i = 0; i < count; ++i) offsets[i] = next();
      return;
    }
    WEIGHTMAP_UNROLL
    for (std::size_t i = 0; i < kMost; ++i) offsets[i] = offset_ + static_cast<Index>(i) * grid_.strides[3];
    offset_ += count * grid_.strides[3];
    position_[3] += count;
  }

 private:
  Grid grid_;
  std::array<Index, 4> position_{};
  Index offset_ = 0;
};

}  // namespace weightmap::kernels::HWY_NAMESPACE
