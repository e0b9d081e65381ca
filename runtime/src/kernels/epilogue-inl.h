// Applying an Epilogue.
#pragma once

#include "runtime/src/kernels/activations-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// The part of an epilogue between the bias and the activation, for one vector of columns.
class Finisher {
 public:
  HWY_INLINE Finisher(const Epilogue& epilogue, Index column, Index lanes)
      : scale_(epilogue.scale != nullptr ? load_first(epilogue.scale + column, lanes) : splat(1)),
        shift_(epilogue.scale != nullptr ? load_first(epilogue.shift + column, lanes) : zeros()),
        lowest_(splat(epilogue.lowest)),
        highest_(splat(epilogue.highest)),
        residual_(epilogue.residual),
        lanes_(lanes) {}

  /// The same, for another number of lanes.
  [[nodiscard]] HWY_INLINE Finisher with_lanes(Index lanes) const {
    Finisher other = *this;
    other.lanes_ = lanes;
    return other;
  }

  HWY_INLINE void store(Vector sum, float* output, Index offset) const {
    sum = hn::MulAdd(sum, scale_, shift_);
    if (residual_ != nullptr) sum = hn::Add(sum, load_first(residual_ + offset, lanes_));
    store_first(clamp(sum, lowest_, highest_), output + offset, lanes_);
  }

 private:
  Vector scale_;
  Vector shift_;
  Vector lowest_;
  Vector highest_;
  const float* residual_;
  Index lanes_;
};

HWY_INLINE Vector bias_of(const Epilogue& epilogue, Index column, Index lanes) {
  return epilogue.bias != nullptr ? load_first(epilogue.bias + column, lanes) : zeros();
}

/// An epilogue for several short rows that are taken as one long row. Its arrays are padded to whole vectors.
class RepeatedEpilogue {
 public:
  static constexpr Index kMostColumns = 16 * kLanes;

  RepeatedEpilogue(const Epilogue& epilogue, Index columns, Index rows) : epilogue_(epilogue) {
    float* copy = copies_;
    for (const float** array : {&epilogue_.bias, &epilogue_.scale, &epilogue_.shift}) {
      if (*array == nullptr) continue;
      std::fill_n(copy + rows * columns / kLanes * kLanes, kLanes, 0.0F);
      for (Index row = 0; row < rows; ++row) std::copy_n(*array, columns, copy + row * columns);
      *array = std::exchange(copy, copy + kMostColumns + kLanes);
    }
  }
  RepeatedEpilogue(const RepeatedEpilogue&) = delete;
  RepeatedEpilogue& operator=(const RepeatedEpilogue&) = delete;

  [[nodiscard]] const Epilogue& epilogue() const { return epilogue_; }

 private:
  Epilogue epilogue_;
  float copies_[3 * (kMostColumns + kLanes)];
};

/// Applies a whole epilogue to `columns` of the row at `offset`.
HWY_INLINE void finish_row(const Epilogue& epilogue, const float* input, float* output, Index offset, Range columns) {
  for_vectors(columns.size(), [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    const Index column = columns.begin + start;
    const Vector sum = hn::Add(load_first(input + offset + column, lanes), bias_of(epilogue, column, lanes));
    Finisher(epilogue, column, lanes).store(sum, output, offset + column);
  });
  activate(epilogue, output + offset + columns.begin, columns.size());
}

inline void finish_columns(const Epilogue& epilogue, const float* input, float* output, Index output_stride, Index rows,
                           Index columns) {
  // A few rows share the loads of an epilogue's arrays, and stay cached from one vector of columns to the next.
  constexpr Index kRows = 4;
  Epilogue local = epilogue;
  local.residual = nullptr;
  for (Index first = 0; first < rows; first += kRows) {
    const Index end = std::min(first + kRows, rows);
    for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      const Vector bias = bias_of(local, start, lanes);
      const Finisher finisher(local, start, lanes);
      for (Index row = first; row < end; ++row) {
        finisher.store(hn::Add(load_first(input + row * columns + start, lanes), bias), output,
                       row * output_stride + start);
      }
    });
    for (Index row = first; row < end; ++row) activate(local, output + row * output_stride, columns);
  }
}

inline void finish_rows(const Epilogue& epilogue, const float* input, float* output, Index rows, Index columns) {
  // Short rows are joined, so that they fill whole vectors.
  const Index joined = columns * kLanes <= RepeatedEpilogue::kMostColumns && rows >= 4 * kLanes ? kLanes : 1;
  const RepeatedEpilogue repeated(joined > 1 ? epilogue : Epilogue{}, columns, joined);
  const Epilogue local = joined > 1 ? repeated.epilogue() : epilogue;  // A copy stays in registers.
  for (Index row = 0; row < rows; row += joined) {
    finish_row(local, input, output, row * columns, {0, std::min(joined, rows - row) * columns});
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
