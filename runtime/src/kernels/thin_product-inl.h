// A matrix product with very few rows. Memory bandwidth limits it, so it reads the weights once, in storage order,
// and skips those that meet only zeros, as about half do after a ReLU.
#pragma once

#include "runtime/src/kernels/epilogue-inl.h"
#include "runtime/src/kernels/grid_walker-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline constexpr Index kMaxThinRows = 3;

/// Adds the first `kTerms` of the listed terms to each output row. It may ask for the weights of the next `kTerms`.
template <int kRows, int kTerms, bool kPrefetch, typename Element>
HWY_INLINE void add_terms(const float* const* inputs, float* const* outputs, const Element* weights, Index stride,
                          const Index* listed, Index columns) {
  Vector factors[kRows][kTerms];
  float* sums[kRows];
  const Element* sources[kTerms];
  WEIGHTMAP_UNROLL
  for (int term = 0; term < kTerms; ++term) sources[term] = weights + listed[term] * stride;
  WEIGHTMAP_UNROLL
  for (int row = 0; row < kRows; ++row) {
    sums[row] = outputs[row];
    WEIGHTMAP_UNROLL
    for (int term = 0; term < kTerms; ++term) factors[row][term] = splat(inputs[row][listed[term]]);
  }
  const Element* upcoming[kTerms];
  WEIGHTMAP_UNROLL
  for (int term = 0; term < kTerms; ++term) upcoming[term] = weights + listed[kTerms + term] * stride;
  for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    Vector terms[kTerms];
    WEIGHTMAP_UNROLL
    for (int term = 0; term < kTerms; ++term) {
      terms[term] = load_first(sources[term] + start, lanes);
      if (kPrefetch) __builtin_prefetch(upcoming[term] + start, 0, 2);
    }
    WEIGHTMAP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      Vector sum = hn::Mul(factors[row][0], terms[0]);
      WEIGHTMAP_UNROLL
      for (int term = 1; term < kTerms; ++term) sum = hn::MulAdd(factors[row][term], terms[term], sum);
      store_first(hn::Add(sum, load_first(sums[row] + start, lanes)), sums[row] + start, lanes);
    }
  });
}

template <int kRows>
void multiply_thin(const Product& product, Index first_row, Range columns) {
  constexpr int kTerms = kRows == 1 || kHas32Registers ? 8 : 4;
  GridWalker input_rows(product.input_rows, first_row);
  GridWalker output_rows(product.output_rows, first_row);
  const float* inputs[kRows];
  float* outputs[kRows];
  Index offsets[kRows];
  for (int row = 0; row < kRows; ++row) {
    inputs[row] = product.input + input_rows.next();
    offsets[row] = output_rows.next();
    outputs[row] = product.output + offsets[row] + columns.begin;
    if (!product.accumulate) std::fill_n(outputs[row], columns.size(), 0.0F);
  }

  constexpr Index kMostListed = 512;
  const Index depth = product.run_length;
  const Index stride = product.weights.row_stride;
  // Fewer weights are probably in the cache, and asking for them would only take the place of loads.
  const bool prefetches = depth * stride > Index{1} << (kLanes == 16 ? 17 : 20);
  for (Index seen = 0; seen < depth;) {
    Index listed[kMostListed + kTerms];
    Index count = 0;
    for (; seen < depth && count < kMostListed; ++seen) {
      const Index k = listed[count] = product.bottom_up ? depth - 1 - seen : seen;
      bool matters = !product.finite_weights;
      for (const float* input : inputs) matters |= input[k] != 0;
      count += matters ? 1 : 0;
    }
    if (count == 0) break;
    std::fill_n(listed + count, kTerms, listed[count - 1]);
    with_elements(product.weights.advanced(columns.begin), [&](const auto* weights) WEIGHTMAP_INLINE_LAMBDA {
      Index done = 0;
      for (; done + kTerms <= count; done += kTerms) {
        if (prefetches) {
          add_terms<kRows, kTerms, true>(inputs, outputs, weights, stride, listed + done, columns.size());
        } else {
          add_terms<kRows, kTerms, false>(inputs, outputs, weights, stride, listed + done, columns.size());
        }
      }
      for (; done < count; ++done)
        add_terms<kRows, 1, false>(inputs, outputs, weights, stride, listed + done, columns.size());
    });
  }

  Epilogue epilogue = product.epilogue;
  if (product.accumulate) epilogue.bias = nullptr;
  for (const Index offset : offsets) finish_row(epilogue, product.output, product.output, offset, columns);
}

inline bool is_thin(const Product& product, Range rows) {
  return rows.size() <= kMaxThinRows && product.runs.size() == 1 && product.weights.column_stride == 1;
}

inline void thin_product(const Product& product, Range rows, Range columns) {
  if (rows.size() == 1) return multiply_thin<1>(product, rows.begin, columns);
  if (rows.size() == 2) return multiply_thin<2>(product, rows.begin, columns);
  return multiply_thin<kMaxThinRows>(product, rows.begin, columns);
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
