// Walking several arrays at once, each with strides of its own: the loop behind broadcasting and rearranging.
#pragma once

#include <algorithm>
#include <optional>

#include "runtime/src/planner/step.h"

namespace weightmap::executor {

template <std::size_t kArrays>
class StridedLoop {
 public:
  using Offsets = std::array<Index, kArrays>;

  struct Axis {
    Index length = 1;
    Offsets strides{};
  };

  /// Adds an axis inside the others. It merges with the one before where every array allows that.
  void add_axis(Index length, const Offsets& strides) {
    if (length == 1) return;
    bool merges = rank_ > 0;
    for (std::size_t i = 0; merges && i < kArrays; ++i) merges = axes_[rank_ - 1].strides[i] == strides[i] * length;
    if (merges) length *= axes_[--rank_].length;
    axes_[rank_++] = {length, strides};
  }

  /// Removes the innermost axis, for the caller to loop over.
  Axis take_inner() { return rank_ == 0 ? Axis{} : axes_[--rank_]; }

  /// Removes the innermost axis along which an array is contiguous, if there is one.
  std::optional<Axis> take_contiguous(std::size_t array) {
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      if (axes_[axis].strides[array] != 1) continue;
      std::rotate(axes_.begin() + axis, axes_.begin() + axis + 1, axes_.begin() + rank_);
      return take_inner();
    }
    return std::nullopt;
  }

  [[nodiscard]] Index count() const {
    Index count = 1;
    for (int axis = 0; axis < rank_; ++axis) count *= axes_[axis].length;
    return count;
  }

  /// Calls `body(offsets)` for the points in `range`, numbered in row-major order.
  template <typename Body>
  void for_each(Range range, const Body& body) const {
    std::array<Index, kMaxAxes> position{};
    Offsets offsets{};
    Index rest = range.begin;
    for (int axis = rank_ - 1; axis >= 0 && rest > 0; --axis) {
      position[axis] = rest % axes_[axis].length;
      rest /= axes_[axis].length;
      move(offsets, axis, position[axis]);
    }
    for (Index point = range.begin; point < range.end; ++point) {
      body(offsets);
      for (int axis = rank_ - 1; axis >= 0; --axis) {
        move(offsets, axis, 1);
        if (++position[axis] < axes_[axis].length) break;
        move(offsets, axis, -axes_[axis].length);
        position[axis] = 0;
      }
    }
  }

 private:
  // Tiling turns each axis of a value into two.
  static constexpr std::size_t kMaxAxes = 2 * schema::kMaxGraphRank;

  void move(Offsets& offsets, int axis, Index steps) const {
    for (std::size_t i = 0; i < kArrays; ++i) offsets[i] += steps * axes_[axis].strides[i];
  }

  std::array<Axis, kMaxAxes> axes_{};
  int rank_ = 0;
};

/// The stride of `shape` along `axis` of a broadcast result with `rank` axes.
inline Index broadcast_stride(const Shape& shape, int axis, int rank) {
  const int own_axis = axis - (rank - shape.rank());
  return own_axis < 0 || shape[own_axis] == 1 ? 0 : shape.stride(own_axis);
}

/// Over arrays of these shapes, of which the last is what the others broadcast to.
template <std::size_t kArrays>
StridedLoop<kArrays> broadcast_loop(const std::array<Shape, kArrays>& shapes) {
  const Shape& result = shapes.back();
  StridedLoop<kArrays> loop;
  for (int axis = 0; axis < result.rank(); ++axis) {
    std::array<Index, kArrays> strides{};
    for (std::size_t i = 0; i < kArrays; ++i) strides[i] = broadcast_stride(shapes[i], axis, result.rank());
    loop.add_axis(result[axis], strides);
  }
  return loop;
}

/// Spreads a loop over threads. It calls `body(offsets, rows, columns)` for parts of the planes that `outer` lists,
/// and cuts a plane only if it is the only one.
template <std::size_t kArrays, typename Body>
void split_planes(const StepContext& context, const StridedLoop<kArrays>& outer, Index rows, Index columns,
                  const Body& body) {
  const Cost cost = elementwise_cost(outer.count() * rows * columns);
  const typename StridedLoop<kArrays>::Offsets origin{};
  if (outer.count() > 1) {
    context.split(outer.count(), cost, [&](Range planes) {
      outer.for_each(planes, [&](const auto& offsets) { body(offsets, Range{0, rows}, Range{0, columns}); });
    });
  } else if (rows > 1) {
    context.split(rows, cost, [&](Range part) { body(origin, part, Range{0, columns}); });
  } else {
    context.split(columns, cost, [&](Range part) { body(origin, Range{0, 1}, part); });
  }
}

/// Copies four-byte elements. Each axis has the source's stride, then the target's.
struct StridedCopy {
  StridedLoop<2> loop;
  Index source_offset = 0;
  Index target_offset = 0;

  void run(const StepContext& context, const void* source, void* target) const;
};

}  // namespace weightmap::executor
