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

 private:
  Grid grid_;
  std::array<Index, 4> position_{};
  Index offset_ = 0;
};

}  // namespace weightmap::kernels::HWY_NAMESPACE
