// Winograd's F(4, 3) and F(2, 5) at the points 0, ±√½, ±√2 and infinity. On both axes these lose no more digits than
// the usual whole numbers do on one. The factors that usually go with the filter are applied to the output instead, so
// the filter's transform is the value of its polynomial at each point.
#pragma once

#include "runtime/src/kernels/vectors-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline constexpr float kNearPoint = 0.707106781F;
inline constexpr float kFarPoint = 1.41421356F;

// Each transform calls `take(position, value)` with its results.

template <int kTaps>
struct FilterTransform {
  static constexpr int kFrom = kTaps;
  static constexpr int kTo = 6;

  template <typename Take>
  HWY_INLINE static void apply(const Vector (&w)[kFrom], const Take& take) {
    Vector near = hn::MulAdd(w[2], splat(0.5F), w[0]);
    Vector far = hn::Add(hn::Add(w[2], w[2]), w[0]);
    Vector near_odd = hn::Mul(w[1], splat(kNearPoint));
    Vector far_odd = hn::Add(near_odd, near_odd);
    if constexpr (kTaps == 5) {
      near = hn::MulAdd(w[4], splat(0.25F), near);
      far = hn::MulAdd(w[4], splat(4), far);
      near_odd = hn::MulAdd(w[3], splat(kNearPoint / 2), near_odd);
      far_odd = hn::MulAdd(w[3], splat(kFarPoint * 2), far_odd);
    }
    take(0, w[0]);
    take(1, hn::Add(near, near_odd));
    take(2, hn::Sub(near, near_odd));
    take(3, hn::Add(far, far_odd));
    take(4, hn::Sub(far, far_odd));
    take(5, w[kTaps - 1]);
  }
};

struct InputTransform {
  static constexpr int kFrom = 6;
  static constexpr int kTo = 6;

  template <typename Take>
  HWY_INLINE static void apply(const Vector (&d)[kFrom], const Take& take) {
    const Vector near_even = hn::NegMulAdd(d[2], splat(2), d[4]);
    const Vector near_odd = hn::NegMulAdd(d[1], splat(2), d[3]);
    const Vector far_even = hn::NegMulAdd(d[2], splat(0.5F), d[4]);
    const Vector far_odd = hn::NegMulAdd(d[1], splat(0.5F), d[3]);
    take(0, hn::Add(hn::NegMulAdd(d[2], splat(0.5F), near_even), d[0]));
    take(1, hn::MulAdd(near_odd, splat(kNearPoint), near_even));
    take(2, hn::NegMulAdd(near_odd, splat(kNearPoint), near_even));
    take(3, hn::MulAdd(far_odd, splat(kFarPoint), far_even));
    take(4, hn::NegMulAdd(far_odd, splat(kFarPoint), far_even));
    take(5, hn::NegMulAdd(far_odd, splat(2), hn::NegMulAdd(d[3], splat(0.5F), d[5])));
  }
};

template <int kOutputs>
struct OutputTransform {
  static constexpr int kFrom = 6;
  static constexpr int kTo = kOutputs;

  template <typename Take>
  HWY_INLINE static void apply(const Vector (&m)[kFrom], const Take& take) {
    const Vector near_even = hn::Add(m[1], m[2]);
    const Vector near_odd = hn::Sub(m[1], m[2]);
    const Vector far_even = hn::Add(m[3], m[4]);
    const Vector far_odd = hn::Sub(m[3], m[4]);
    take(0, hn::MulAdd(hn::NegMulAdd(near_even, splat(4), far_even), splat(1.0F / 6), m[0]));
    const Vector second = hn::NegMulAdd(near_odd, splat(2), far_odd);
    if constexpr (kOutputs == 2) {
      take(1, hn::MulAdd(second, splat(kNearPoint / 3), m[5]));
    } else {
      take(1, hn::Mul(second, splat(kNearPoint / 3)));
      take(2, hn::Mul(hn::Sub(far_even, near_even), splat(1.0F / 3)));
      take(3, hn::MulAdd(hn::MulSub(far_odd, splat(2), near_odd), splat(kNearPoint / 3), m[5]));
    }
  }
};

/// Transforms a row, or with `kSquare` the rows and columns of a square. It reads `give(row, column)`, and calls
/// `take(row, column, value)`.
template <typename Transform, bool kSquare, typename Give, typename Take>
HWY_INLINE void transform_tile(const Give& give, const Take& take) {
  constexpr int kRows = kSquare ? Transform::kTo : 1;
  Vector rows[kRows][Transform::kFrom];
  WEIGHTMAP_UNROLL
  for (int column = 0; column < Transform::kFrom; ++column) {
    if constexpr (kSquare) {
      Vector values[Transform::kFrom];
      WEIGHTMAP_UNROLL
      for (int row = 0; row < Transform::kFrom; ++row) values[row] = give(row, column);
      Transform::apply(values, [&](int row, Vector value) WEIGHTMAP_INLINE_LAMBDA { rows[row][column] = value; });
    } else {
      rows[0][column] = give(0, column);
    }
  }
  for (int row = 0; row < kRows; ++row) {
    Transform::apply(rows[row], [&](int column, Vector value) WEIGHTMAP_INLINE_LAMBDA { take(row, column, value); });
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
