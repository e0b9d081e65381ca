// A matrix product with few rows, whose weights are stored a column after another. Packing them would cost more than
// using them, so each output is a dot product of two contiguous arrays.
#pragma once

#include "runtime/src/kernels/epilogue-inl.h"
#include "runtime/src/kernels/grid_walker-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline constexpr Index kMaxDotRows = 32;
inline constexpr int kDotColumns = 4;

/// Adds the dot products of `kRows` rows with up to `kDotColumns` columns to the outputs.
template <int kRows, typename Element>
HWY_NOINLINE void add_dot_products(const Product& product, const Element* weights, const Index* input_offsets,
                                   const Index* output_offsets, Range columns) {
  const float* inputs[kRows];
  const Element* sources[kDotColumns];
  Vector sums[kRows][kDotColumns];
  WEIGHTMAP_UNROLL
  for (int row = 0; row < kRows; ++row) inputs[row] = product.input + input_offsets[row];
  WEIGHTMAP_UNROLL
  for (int i = 0; i < kDotColumns; ++i) {
    sources[i] = weights + std::min(columns.begin + i, columns.end - 1) * product.weights.column_stride;
    WEIGHTMAP_UNROLL
    for (int row = 0; row < kRows; ++row) sums[row][i] = zeros();
  }
  for_vectors(product.run_length, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kDotColumns; ++i) {
      const Vector factors = load_first(sources[i] + start, lanes);
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kRows; ++row) {
        sums[row][i] = hn::MulAdd(load_first(inputs[row] + start, lanes), factors, sums[row][i]);
      }
    }
  });
  WEIGHTMAP_UNROLL
  for (int row = 0; row < kRows; ++row) {
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kDotColumns; ++i) {
      if (i < columns.size()) product.output[output_offsets[row] + columns.begin + i] += sum_of(sums[row][i]);
    }
  }
}

/// Adding up a vector's lanes ends each dot product, and pays only if that has several terms for each row.
inline bool suits_dot_products(const Product& product, Range rows) {
  return product.weights.row_stride == 1 && product.weights.column_stride != 1 && product.runs.size() == 1 &&
         rows.size() <= kMaxDotRows && product.run_length >= 8 * rows.size();
}

inline void transposed_product(const Product& product, Range rows, Range columns) {
  constexpr int kRows = kHas32Registers ? 4 : 2;
  Index inputs[kMaxDotRows];
  Index outputs[kMaxDotRows];
  GridWalker(product.input_rows, rows.begin).take(rows.size(), inputs);
  GridWalker(product.output_rows, rows.begin).take(rows.size(), outputs);
  for (Index row = 0; row < rows.size() && !product.accumulate; ++row) {
    std::fill_n(product.output + outputs[row] + columns.begin, columns.size(), 0.0F);
  }
  with_elements(product.weights, [&](const auto* weights) WEIGHTMAP_INLINE_LAMBDA {
    for (Index column = columns.begin; column < columns.end; column += kDotColumns) {
      const Range some{column, std::min(column + kDotColumns, columns.end)};
      Index row = 0;
      for (; row + kRows <= rows.size(); row += kRows) {
        add_dot_products<kRows>(product, weights, inputs + row, outputs + row, some);
      }
      for (; row < rows.size(); ++row) add_dot_products<1>(product, weights, inputs + row, outputs + row, some);
    }
  });
  Epilogue epilogue = product.epilogue;
  if (product.accumulate) epilogue.bias = nullptr;
  for (Index row = 0; row < rows.size(); ++row) {
    finish_row(epilogue, product.output, product.output, outputs[row], columns);
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
