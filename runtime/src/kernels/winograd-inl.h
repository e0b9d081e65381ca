// Winograd's F(4, 3) at the points 0, 1, -1, 2, -2 and infinity. The filter's value at a point p is
// w0 + p * w1 + p * p * w2; the factors that usually go with it are applied to the input instead.
//
// Within a group of four outputs, the rounding errors follow the largest. Beside a raster's mark for no data, such as
// -9999, 1e20 or NaN, they swamp the outputs whose windows do not hold it, so those are computed again directly. They
// are told by the outputs rather than the inputs: only there do the channels count by their weights, and the activation
// has not yet made zeros of half the values.
#pragma once

#include "runtime/src/kernels/direct_cells-inl.h"
#include "runtime/src/kernels/product_block-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline void winograd_input(const float* line, const WindowAxis& width, Index channels, float* output,
                           Index point_stride) {
  const Index cells = line == nullptr ? 0 : width.input;
  for (Index x = -width.before; x + width.before < width.output; x += kWinogradOutputs, output += channels) {
    for_vectors(channels, [&](Index channel, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      Vector d[kWinogradPoints];
      WEIGHTMAP_UNROLL
      for (Index i = 0; i < kWinogradPoints; ++i) {
        d[i] = x + i >= 0 && x + i < cells ? load_first(line + (x + i) * channels + channel, lanes) : zeros();
      }
      const Vector near_even = hn::Mul(hn::MulSub(d[2], splat(4), d[4]), splat(1.0F / 6));
      const Vector near_odd = hn::Mul(hn::MulSub(d[1], splat(4), d[3]), splat(1.0F / 6));
      const Vector far_even = hn::Mul(hn::Sub(d[4], d[2]), splat(1.0F / 24));
      const Vector far_odd = hn::Mul(hn::Sub(d[3], d[1]), splat(1.0F / 12));
      const Vector points[kWinogradPoints] = {hn::MulAdd(d[4], splat(0.25F), hn::MulAdd(d[2], splat(-1.25F), d[0])),
                                              hn::Add(near_even, near_odd),
                                              hn::Sub(near_even, near_odd),
                                              hn::Add(far_even, far_odd),
                                              hn::Sub(far_even, far_odd),
                                              hn::MulAdd(d[1], splat(4), hn::MulAdd(d[3], splat(-5), d[5]))};
      WEIGHTMAP_UNROLL
      for (Index i = 0; i < kWinogradPoints; ++i) store_first(points[i], output + i * point_stride + channel, lanes);
    });
  }
}

/// Lists those of a group's cells that are far smaller than the group in every filter, or all if any is not finite.
/// `sizes` has each cell's magnitudes, summed over vectors of filters. Returns the list's new end.
HWY_INLINE Index* list_swamped(const Vector (&sizes)[kWinogradOutputs], Range cells, Index* listed) {
  // Four cells alike make a ratio of about 4. Below this one, a cell's error stays near 1e-5 of its size.
  constexpr float kLargestRatio = 32;
  const Vector total = hn::Add(hn::Add(sizes[0], sizes[1]), hn::Add(sizes[2], sizes[3]));
  const bool finite = hn::AllTrue(kTag, hn::Lt(total, splat(kInfinity)));
  const Vector least = hn::Mul(hn::MaxOfLanes(kTag, total), splat(1 / kLargestRatio));
  WEIGHTMAP_UNROLL
  for (Index i = 0; i < kWinogradOutputs; ++i) {
    const bool swamped = !finite || hn::AllTrue(kTag, hn::Lt(sizes[i], least));
    if (HWY_UNLIKELY(swamped) && i < cells.size()) *listed++ = cells.begin + i;
  }
  return listed;
}

/// Turns the sums at the six points, [point, row, column], into output cells. Lists those that cannot be trusted, and
/// returns the list's end.
inline Index* winograd_output(const WinogradProduct& winograd, Range rows, Range columns, const float* sums,
                              Index* swamped) {
  const Index width = winograd.axes[2].output;
  const Epilogue epilogue = winograd.product.epilogue;
  float* const output = winograd.product.output;
  const Index filters = winograd.product.columns;
  const Index groups = divide_up(width, kWinogradOutputs);
  const Index point_stride = rows.size() * columns.size();
  for (Index row = rows.begin; row < rows.end; ++row, sums += columns.size()) {
    const Index x = row % groups * kWinogradOutputs;
    const Index cells = std::min(kWinogradOutputs, width - x);
    const Index first_cell = row / groups * width + x;
    const Index offset = first_cell * filters + columns.begin;
    Vector sizes[kWinogradOutputs] = {zeros(), zeros(), zeros(), zeros()};
    for_vectors(columns.size(), [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      Vector m[kWinogradPoints];
      WEIGHTMAP_UNROLL
      for (Index i = 0; i < kWinogradPoints; ++i) m[i] = load_first(sums + i * point_stride + start, lanes);
      const Vector bias = bias_of(epilogue, columns.begin + start, lanes);
      const Vector near_even = hn::Add(hn::Add(m[1], m[2]), bias);
      const Vector near_odd = hn::Add(hn::Sub(m[1], m[2]), bias);
      const Vector far_even = hn::Add(m[3], m[4]);
      const Vector far_odd = hn::Sub(m[3], m[4]);
      const Vector y[kWinogradOutputs] = {
          hn::Add(hn::Add(near_even, far_even), m[0]), hn::MulAdd(far_odd, splat(2), near_odd),
          hn::MulAdd(far_even, splat(4), near_even), hn::Add(hn::MulAdd(far_odd, splat(8), near_odd), m[5])};
      const Finisher finisher(epilogue, columns.begin + start, lanes);
      WEIGHTMAP_UNROLL
      for (Index i = 0; i < kWinogradOutputs; ++i) {
        sizes[i] = hn::Add(sizes[i], hn::Abs(y[i]));
        if (i < cells) finisher.store(y[i], output, offset + i * filters + start);
      }
    });
    for (Index i = 0; i < cells; ++i) activate(epilogue, output + offset + i * filters, columns.size());
    swamped = list_swamped(sizes, {first_cell, first_cell + cells}, swamped);
  }
  return swamped;
}

/// The sums at all six points for some rows and columns. The points take turns within each block of weights,
/// which is therefore fetched from memory once.
inline void winograd_sums(const WinogradProduct& winograd, Range rows, Range columns, Index columns_after, float* sums,
                          float* workspace) {
  const Product& whole = winograd.product;
  const Index channels = whole.run_length;
  const Index depth = whole.depth();
  const Index tap_distance = channels * whole.weights.row_stride;
  const Index deepest = std::min(kBlockSize / 2 / round_up(columns.size(), kPanelWidth), kMaxBlockDepth);
  const Index piece = even_part(channels, deepest, 1);
  const auto terms_from = [&](Index term) {
    return Range{term, depth <= deepest ? depth : std::min(term + piece, (term / channels + 1) * channels)};
  };

  Product product = whole;
  product.epilogue = {};
  product.output_rows = Grid::line(rows.end, columns.size());
  for (Range terms = terms_from(0); terms.begin < depth; terms = terms_from(terms.end)) {
    const bool last = terms.end == depth;
    const Range next = terms_from(last ? 0 : terms.end);
    const Index next_row = next.begin / channels * 3 * channels + next.begin % channels;
    for (Index point = 0; point < kWinogradPoints; ++point) {
      constexpr float kPoints[kWinogradPoints] = {0, 1, -1, 2, -2, 0};
      const float p = kPoints[point];
      // Each point fetches half the rows of one tap of the next block.
      const Index half = std::min(next.size(), channels) / 2;
      const Weights upcoming = whole.weights.advanced((next_row + point % 2 * half) * whole.weights.row_stride +
                                                      point / 2 * tap_distance + (last ? columns.end : columns.begin));
      product.input = whole.input + point * winograd.point_stride;
      product.weights = whole.weights.advanced(columns.begin + (point == kWinogradPoints - 1 ? 2 * tap_distance : 0));
      product.output = sums + (point * rows.size() - rows.begin) * columns.size();
      multiply_block(product, rows,
                     {.terms = terms,
                      .columns = {0, columns.size()},
                      .rows_per_run = 3 * channels,
                      .blend = {p == 0 ? 0 : tap_distance, p, p * p},
                      .upcoming = {upcoming.data, half, last ? columns_after : columns.size()}},
                     workspace);
    }
  }
}

inline void winograd_product(const WinogradProduct& winograd, Range rows, Range columns, float* workspace) {
  constexpr Index kSumsSize = 80 << 10;
  static_assert(kBlockSize + kSumsSize <= kWorkspaceSize);
  float* const sums = workspace + kBlockSize;
  const Index block_width = even_part(columns.size(), rows.size() <= 32 ? kMostDirectColumns : 128, kPanelWidth);
  const Index band_height = even_part(rows.size(), kSumsSize / kWinogradPoints / block_width, 6);
  Index swamped[kSumsSize / kWinogradPoints / kPanelWidth * kWinogradOutputs];
  for (Index row = rows.begin; row < rows.end; row += band_height) {
    const Range band{row, std::min(row + band_height, rows.end)};
    for (Index column = columns.begin; column < columns.end; column += block_width) {
      const Range some{column, std::min(column + block_width, columns.end)};
      winograd_sums(winograd, band, some, std::min(block_width, columns.end - some.end), sums, workspace);
      const Index* end = winograd_output(winograd, band, some, sums, swamped);
      if (end != swamped) compute_directly(winograd, std::span<const Index>(swamped, end - swamped), some, workspace);
    }
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
