// Kernels that need a statistic of a whole row or column.
#pragma once

#include "runtime/src/kernels/activations-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// The sum of `term(start, lanes)` over a row, in blocks, so that the error does not grow with its length.
template <typename Term>
HWY_INLINE double sum_over(Index columns, const Term& term) {
  constexpr Index kBlock = 64 * kLanes;
  double total = 0;
  for (Index block = 0; block < columns; block += kBlock) {
    Vector sum = zeros();
    for_vectors(std::min(kBlock, columns - block), [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kTag, lanes), term(block + start, lanes)));
    });
    total += sum_of(sum);
  }
  return total;
}

inline void softmax(bool logarithm, const float* input, float* output, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row, input += columns, output += columns) {
    Vector peak = splat(-kInfinity);
    for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      peak = hn::Max(peak, hn::IfThenElse(hn::FirstN(kTag, lanes), load_first(input + start, lanes), peak));
    });
    peak = hn::MaxOfLanes(kTag, peak);
    const double total = sum_over(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      const Vector shifted = hn::Sub(load_first(input + start, lanes), peak);
      const Vector power = exponential(shifted);
      store_first(logarithm ? shifted : power, output + start, lanes);
      return power;
    });
    const Vector factor = splat(logarithm ? 1 : static_cast<float>(1 / total));
    const Vector offset = splat(logarithm ? static_cast<float>(-std::log(total)) : 0);
    map_vectors(output, output, columns,
                [&](Vector x) WEIGHTMAP_INLINE_LAMBDA { return hn::MulAdd(x, factor, offset); });
  }
}

inline void standardize(bool center, float epsilon, const float* input, float* output, Index rows, Index columns) {
  const auto count = static_cast<double>(columns);
  for (Index row = 0; row < rows; ++row, input += columns, output += columns) {
    const auto value = [&](Index start, Index lanes)
                           WEIGHTMAP_INLINE_LAMBDA { return load_first(input + start, lanes); };
    const Vector mean = splat(center ? static_cast<float>(sum_over(columns, value) / count) : 0);
    const double squares = sum_over(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      const Vector deviation = hn::Sub(value(start, lanes), mean);
      return hn::Mul(deviation, deviation);
    });
    const Vector factor = splat(static_cast<float>(1 / std::sqrt(squares / count + epsilon)));
    map_vectors(input, output, columns,
                [&](Vector x) WEIGHTMAP_INLINE_LAMBDA { return hn::Mul(hn::Sub(x, mean), factor); });
  }
}

inline void sum_rows(const float* input, Index row_stride, float* output, Index rows, Index columns) {
  for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    Vector sum = zeros();
    for (Index row = 0; row < rows; ++row) sum = hn::Add(sum, load_first(input + row * row_stride + start, lanes));
    store_first(sum, output + start, lanes);
  });
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
