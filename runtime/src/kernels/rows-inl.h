// Kernels that need a statistic of a whole row or column.
#pragma once

#include "runtime/src/kernels/activations-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// Folds the vectors of a row from `neutral`, in four chains so that no step waits for the one before.
template <typename Term, typename Fold>
HWY_INLINE Vector fold_vectors(Range columns, Vector neutral, const Term& term, const Fold& fold) {
  Vector chains[4] = {neutral, neutral, neutral, neutral};
  Index start = columns.begin;
  for (; start + 4 * kLanes <= columns.end; start += 4 * kLanes) {
    WEIGHTMAP_UNROLL
    for (int i = 0; i < 4; ++i) chains[i] = fold(chains[i], term(start + i * kLanes, kLanes));
  }
  for (; start < columns.end; start += kLanes) {
    const Index lanes = std::min(kLanes, columns.end - start);
    chains[0] = fold(chains[0], hn::IfThenElse(hn::FirstN(kTag, lanes), term(start, lanes), neutral));
  }
  return fold(fold(chains[0], chains[1]), fold(chains[2], chains[3]));
}

/// The sum of `term(start, lanes)` over a row, in blocks, so that the error does not grow with its length.
template <typename Term>
HWY_INLINE double sum_over(Index columns, const Term& term) {
  constexpr Index kBlock = 128 * kLanes;
  double total = 0;
  for (Index block = 0; block < columns; block += kBlock) {
    total += sum_of(fold_vectors({block, std::min(block + kBlock, columns)}, zeros(), term,
                                 [](Vector a, Vector b) WEIGHTMAP_INLINE_LAMBDA { return hn::Add(a, b); }));
  }
  return total;
}

inline constexpr Index kMostShortColumns = 12;

/// Gathering a vector's lanes would take longer than such a row does. So only the exponentials use vectors, across
/// rows.
inline void softmax_of_short_rows(const float* input, float* output, Index rows, Index columns) {
  constexpr Index kRows = 128;
  for (Index left = rows; left > 0; left -= kRows) {
    const Index count = std::min(left, kRows) * columns;
    for (Index row = 0; row < count; row += columns) {
      float peak = input[row];
      for (Index i = 1; i < columns; ++i) peak = std::max(peak, input[row + i]);
      for (Index i = 0; i < columns; ++i) output[row + i] = input[row + i] - peak;
    }
    map_vectors(output, output, count, [](Vector x) WEIGHTMAP_INLINE_LAMBDA { return decay(x); });
    for (Index row = 0; row < count; row += columns) {
      const float factor = 1 / std::accumulate(output + row, output + row + columns, 0.0F);
      for (Index i = 0; i < columns; ++i) output[row + i] *= factor;
    }
    input += count;
    output += count;
  }
}

inline void softmax(bool logarithm, const float* input, float* output, Index rows, Index columns) {
  if (columns <= kMostShortColumns && !logarithm) return softmax_of_short_rows(input, output, rows, columns);
  for (Index row = 0; row < rows; ++row, input += columns, output += columns) {
    const auto value = [&](Index start, Index lanes)
                           WEIGHTMAP_INLINE_LAMBDA { return load_first(input + start, lanes); };
    const auto maximum = [](Vector a, Vector b) WEIGHTMAP_INLINE_LAMBDA { return hn::Max(a, b); };
    const Vector peak = hn::MaxOfLanes(kTag, fold_vectors({0, columns}, splat(-kInfinity), value, maximum));
    const double total = sum_over(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      const Vector shifted = hn::Sub(value(start, lanes), peak);
      const Vector power = decay(shifted);
      store_first(logarithm ? shifted : power, output + start, lanes);
      return power;
    });
    const Vector factor = splat(logarithm ? 1 : static_cast<float>(1 / total));
    const Vector offset = splat(logarithm ? static_cast<float>(-std::log(total)) : 0);
    map_vectors(output, output, columns,
                [&](Vector x) WEIGHTMAP_INLINE_LAMBDA { return hn::MulAdd(x, factor, offset); });
  }
}

inline double sum_of_row(const float* input, Index columns) {
  return sum_over(columns,
                  [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA { return load_first(input + start, lanes); });
}

inline float extreme_of_row(bool maximum, const float* input, Index columns) {
  const Vector sign = splat(maximum ? 1 : -1);
  const Vector peaks = fold_vectors(
      {0, columns}, splat(-kInfinity),
      [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA { return hn::Mul(load_first(input + start, lanes), sign); },
      [](Vector a, Vector b) WEIGHTMAP_INLINE_LAMBDA { return larger(a, b); });
  if (!hn::AllTrue(kTag, hn::Eq(peaks, peaks))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(hn::Mul(hn::MaxOfLanes(kTag, peaks), sign));
}

inline void standardize(bool center, float epsilon, const float* input, float* output, Index rows, Index columns) {
  const auto count = static_cast<double>(columns);
  for (Index row = 0; row < rows; ++row, input += columns, output += columns) {
    const auto value = [&](Index start, Index lanes)
                           WEIGHTMAP_INLINE_LAMBDA { return load_first(input + start, lanes); };
    const Vector mean = splat(center ? static_cast<float>(sum_of_row(input, columns) / count) : 0);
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
  // Neighbouring vectors are summed together: they share cache lines, and one sum would wait for itself.
  Index done = 0;
  for (; done + 4 * kLanes <= columns; done += 4 * kLanes) {
    Vector sums[4] = {zeros(), zeros(), zeros(), zeros()};
    for (Index row = 0; row < rows; ++row) {
      WEIGHTMAP_UNROLL
      for (int i = 0; i < 4; ++i) sums[i] = hn::Add(sums[i], load(input + row * row_stride + done + i * kLanes));
    }
    WEIGHTMAP_UNROLL
    for (int i = 0; i < 4; ++i) store(sums[i], output + done + i * kLanes);
  }
  for_vectors(columns - done, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    Vector sum = zeros();
    for (Index row = 0; row < rows; ++row)
      sum = hn::Add(sum, load_first(input + row * row_stride + done + start, lanes));
    store_first(sum, output + done + start, lanes);
  });
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
