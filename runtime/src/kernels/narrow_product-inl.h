// A matrix product with many rows and at most one vector of columns, as a convolution with few filters is. Lanes
// that the columns leave idle take further terms of the same sums.
#pragma once

#include "runtime/src/kernels/product_block-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

// Rows are taken in fours, which share a base address.
inline constexpr int kMaxNarrowRows = kHas32Registers ? 16 : 8;

/// `kTerms` consecutive values, over and over.
template <int kTerms>
HWY_INLINE Vector load_repeated(const float* from) {
  if constexpr (kTerms == 1) {
    return splat(*from);
  } else if constexpr (kTerms == kLanes) {
    return load(from);
  } else if constexpr (kTerms == 2) {
    std::uint64_t pair = 0;
    std::memcpy(&pair, from, sizeof(pair));
    return hn::BitCast(kTag, hn::Set(hn::Repartition<std::uint64_t, Tag>(), pair));
  } else {
    // Highway's LoadDup128 may assume that its address is aligned.
    alignas(16) float four[4];
    std::memcpy(four, from, sizeof(four));
    return hn::LoadDup128(kTag, four);
  }
}

/// Adds up the terms of `kTerms` rows. Each row gets an equal part of the result's lanes.
template <int kTerms>
HWY_INLINE Vector fold_terms(const Vector* sums) {
  if constexpr (kTerms == 1) {
    return *sums;
  } else {
    const Vector low = fold_terms<kTerms / 2>(sums);
    const Vector high = fold_terms<kTerms / 2>(sums + kTerms / 2);
    return hn::Add(hn::ConcatEven(kTag, high, low), hn::ConcatOdd(kTag, high, low));
  }
}

/// One vector for each `terms` rows of weights, with a column's terms in neighbouring lanes.
inline void interleave_weights(const Product& product, Index terms, float* panel) {
  const Weights weights = product.weights;
  std::fill_n(panel, product.depth() / terms * kLanes, 0.0F);
  with_elements(weights, [&](const auto* row) WEIGHTMAP_INLINE_LAMBDA {
    for (Index left = product.depth(); left > 0; left -= terms, panel += kLanes) {
      for (Index term = 0; term < terms; ++term, row += weights.row_stride) {
        for (Index column = 0; column < product.columns; ++column) {
          panel[column * terms + term] = element_value(row[column * weights.column_stride]);
        }
      }
    }
  });
}

struct NarrowLine {
  std::span<const Index> run_starts;
  Index run_length = 0;
  Index stride = 0;  ///< From one input row to the next.
  const float* panel = nullptr;
  const std::int32_t* gapless = nullptr;
  const Epilogue* epilogue = nullptr;
  float* output = nullptr;
  Index columns = 0;
  Index end = 0;  ///< Of the output that this call may write.
};

/// Computes `count` evenly spaced rows, `kRows` at a time. With `kShort`, there are fewer than that, and the last
/// is repeated. Whole vectors are quicker to store than parts, so later rows must be computed afterwards.
template <int kTerms, int kRows, bool kShort = false>
HWY_NOINLINE void multiply_narrow_rows(const NarrowLine& line, const float* input, Index offset, Index count) {
  const Index stride = line.stride;
  const auto spacing = [&](Index row) { return (kShort ? std::min(row, count - 1) : row) * stride; };
  const Index within_four[4] = {0, spacing(1), spacing(2), spacing(3)};
  for (Index done = 0; done < count; done += kRows, input += kRows * stride) {
    // A fold takes `kTerms` rows. If that is more than `kRows`, there is one pass only.
    Vector sums[std::max(kRows, kTerms)];
    WEIGHTMAP_UNROLL
    for (Vector& sum : sums) sum = zeros();
    const float* weights = line.panel;
    for (const Index start : line.run_starts) {
      const float* values = input + start;
      const float* const last = values + line.run_length;
      do {
        const Vector factors = load(weights);
        weights += kLanes;
        WEIGHTMAP_UNROLL
        for (int four = 0; four < kRows; four += 4) {
          const float* base = values + four * stride;
          asm("" : "+r"(base));  // Or the compiler keeps an offset for every row, and runs out of registers.
          WEIGHTMAP_UNROLL
          for (int i = 0; i < 4; ++i) {
            sums[four + i] = hn::MulAdd(load_repeated<kTerms>(base + within_four[i]), factors, sums[four + i]);
          }
        }
      } while ((values += kTerms) < last);
    }

    const Vector bias = bias_of(*line.epilogue, 0, kLanes);
    const Finisher finisher(*line.epilogue, 0, kLanes);
    const auto close_gaps = hn::SetTableIndices(kTag, line.gapless);
    float* const output = line.output;
    const Index step = kTerms * line.columns;
    const Index end = line.end;
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kRows; i += kTerms, offset += step) {
      Vector folded = fold_terms<kTerms>(sums + i);
      if constexpr (kTerms > 1) folded = hn::TableLookupLanes(folded, close_gaps);
      if (!kShort || offset < end) {
        finisher.with_lanes(kShort ? std::min(kLanes, end - offset) : kLanes)
            .store(hn::Add(folded, bias), output, offset);
      }
    }
  }
}

template <int kTerms>
void multiply_narrow(const Product& product, Range rows, float* panel) {
  const Index columns = product.columns;
  Index run_starts[kMaxBlockDepth];
  GridWalker runs(product.runs, 0);
  std::generate_n(run_starts, product.runs.size(), [&] { return runs.next(); });
  interleave_weights(product, kTerms, panel);
  // A folded vector holds `kTerms` rows. Closing the gaps between them gives a stretch of the output.
  std::int32_t gapless[kLanes] = {};
  for (Index row = 0; row < kTerms; ++row)
    std::iota(gapless + row * columns, gapless + (row + 1) * columns, row * kLanes / kTerms);
  const RepeatedEpilogue repeated(product.epilogue, columns, kTerms);
  const NarrowLine line{.run_starts = std::span(run_starts, product.runs.size()),
                        .run_length = product.run_length,
                        .stride = product.input_rows.strides[3],
                        .panel = panel,
                        .gapless = gapless,
                        .epilogue = &repeated.epilogue(),
                        .output = product.output,
                        .columns = columns,
                        .end = rows.end * columns};

  const Index rows_with_room = rows.end - divide_up(kLanes, columns);
  GridWalker input_rows(product.input_rows, rows.begin);
  for (Index row = rows.begin; row < rows.end;) {
    const Index left = std::min(input_rows.left_in_line(), rows.end - row);
    const Index roomy = std::min(left, rows_with_room - row);
    auto* compute = multiply_narrow_rows<kTerms, 4, true>;
    Index count = std::min<Index>(left, 4);
    if (roomy >= kMaxNarrowRows) {
      compute = multiply_narrow_rows<kTerms, kMaxNarrowRows>;
      count = roomy - roomy % kMaxNarrowRows;
    } else if (roomy >= 8) {
      compute = multiply_narrow_rows<kTerms, 8>;
      count = 8;
    }
    compute(line, product.input + input_rows.skip(count), row * columns, count);
    row += count;
  }
  activate(product.epilogue, product.output + rows.begin * columns, rows.size() * columns);
}

inline bool is_narrow(const Product& product, Range rows, Range columns) {
  const Grid& output = product.output_rows;
  return product.columns <= kLanes && columns.size() == product.columns && rows.size() >= 32 &&
         product.input_rows.lengths[3] >= 8 && output.lengths[3] == output.size() &&
         output.strides[3] == product.columns && !product.accumulate && product.runs.size() <= kMaxBlockDepth &&
         product.depth() * kLanes <= kProductWorkspaceSize;
}

inline void narrow_product(const Product& product, Range rows, float* workspace) {
  const auto suits = [&](Index terms) { return terms * product.columns <= kLanes && product.run_length % terms == 0; };
  if (suits(kLanes)) return multiply_narrow<kLanes>(product, rows, workspace);
  if (suits(4)) return multiply_narrow<4>(product, rows, workspace);
  if (suits(2)) return multiply_narrow<2>(product, rows, workspace);
  return multiply_narrow<1>(product, rows, workspace);
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
