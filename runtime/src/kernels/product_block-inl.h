// One cache-sized block of a matrix product: its weights are packed into the workspace once, and meet many rows.
#pragma once

#include "runtime/src/kernels/grid_walker-inl.h"
#include "runtime/src/kernels/product_tile-inl.h"
#include "runtime/src/kernels/quantized-inl.h"
#include "runtime/src/kernels/transpose-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

// A packed block and the prefetched one share the second-level cache with the activations. CPUs with AVX-512
// have 1 MiB of it or more, others as little as 256 KiB.
inline constexpr Index kBlockSize = kLanes == 16 ? 32 << 10 : 24 << 10;
inline constexpr Index kMaxBlockDepth = 512;
inline constexpr Index kPanelWidth = kMaxTileVectors * kLanes;
static_assert(kBlockSize <= kProductWorkspaceSize && kMaxBlockDepth * kPanelWidth <= kBlockSize);

/// Weights to fetch during a block.
struct Upcoming {
  const void* first = nullptr;
  Index rows = 0;
  Index columns = 0;
};

struct Block {
  Range terms;
  Range columns;
  Upcoming upcoming;
};

inline float element_value(float value) { return value; }
template <typename Half>
float element_value(Half value) {
  return to_float(value);
}

/// As `pack_panel`, for weights that are stored a column after another.
inline void pack_transposed_panel(const Weights& weights, std::span<const Run> runs, Index columns, float* panel) {
  const Index width = round_up(columns, kLanes);
  const Index stride = weights.column_stride;
  with_elements(weights, [&](const auto* first) WEIGHTMAP_INLINE_LAMBDA {
    for (const Run& run : runs) {
      const auto* source = first + run.weights;
      const Index terms = run.end - run.begin;
      const Index whole = weights.row_stride == 1 ? terms - terms % kLanes : 0;
      for (Index column = 0; column < width; column += 4) {
        for (Index k = 0; k < whole; k += kLanes) {
          Vector four[4];
          WEIGHTMAP_UNROLL
          for (int i = 0; i < 4; ++i)
            four[i] = column + i < columns ? load(source + (column + i) * stride + k) : zeros();
          store_transposed(four, panel + k * width + column, width);
        }
      }
      for (Index k = whole; k < terms; ++k) {
        for (Index i = 0; i < width; ++i) {
          panel[k * width + i] = i < columns ? element_value(source[i * stride + k * weights.row_stride]) : 0;
        }
      }
      panel += terms * width;
    }
  });
}

/// As `pack_panel`, for 8-bit weights. One of their strides is 1.
inline void pack_quantized_panel(const Weights& weights, std::span<const Run> runs, Index columns, float* panel) {
  const Index width = round_up(columns, kLanes);
  for (const Run& run : runs) {
    const Index terms = run.end - run.begin;
    std::fill_n(panel, terms * width, 0.0F);
    for (Index k = 0; k < terms && weights.column_stride == 1; ++k) {
      widen(weights.advanced(run.weights + k * weights.row_stride), panel + k * width, columns);
    }
    for (Index i = 0; i < columns && weights.column_stride != 1; ++i) {
      float column[kMaxBlockDepth];
      widen(weights.advanced(run.weights + i * weights.column_stride), column, terms);
      for (Index k = 0; k < terms; ++k) panel[k * width + i] = column[k];
    }
    panel += terms * width;
  }
}

/// Copies `columns` weights for each term of the tile into rows of whole vectors, padded with zeros.
inline void pack_panel(const Weights& weights, std::span<const Run> runs, Index columns, float* panel) {
  if (weights.encoding == Encoding::int8) return pack_quantized_panel(weights, runs, columns, panel);
  if (weights.column_stride != 1) return pack_transposed_panel(weights, runs, columns, panel);
  const Index width = round_up(columns, kLanes);
  with_elements(weights, [&](const auto* first) WEIGHTMAP_INLINE_LAMBDA {
    for (const Run& run : runs) {
      const auto* source = first + run.weights;
      for (Index k = run.begin; k < run.end; ++k, source += weights.row_stride, panel += width) {
        for_vectors(columns, [&](Index start, Index lanes)
                                 WEIGHTMAP_INLINE_LAMBDA { store(load_first(source + start, lanes), panel + start); });
      }
    }
  });
}

/// Lists where a block's terms lie in an input row, and returns how many runs that takes.
inline std::size_t list_runs(const Product& product, const Block& block, Run* runs) {
  Index position = block.terms.begin / product.run_length;
  Index skipped = block.terms.begin % product.run_length;
  GridWalker starts(product.runs, position);
  std::size_t count = 0;
  for (Index left = block.terms.size(); left > 0; skipped = 0, ++position) {
    const Index start = starts.next();
    const Index end = std::min(skipped + left, product.run_length);
    runs[count++] = {start + skipped, start + end,
                     (position * product.run_length + skipped) * product.weights.row_stride};
    left -= end - skipped;
  }
  return count;
}

/// The size of each of the fewest equal parts of `total` that are at most `largest`, a multiple of `grain`.
inline Index even_part(Index total, Index largest, Index grain) {
  return round_up(divide_up(total, divide_up(total, std::max(largest / grain, Index{1}) * grain)), grain);
}

inline void multiply_block(const Product& product, Range rows, const Block& block, float* workspace) {
  const Weights& weights = product.weights;
  const Index depth = block.terms.size();
  const Index panel_width = even_part(block.columns.size(), kPanelWidth, kLanes);
  const Index most_rows = tile_rows(panel_width / kLanes);
  const Upcoming& upcoming = block.upcoming;
  const bool in_rows = weights.column_stride == 1 && weights.encoding != Encoding::int8;

  Run runs[kMaxBlockDepth];
  Tile tile;
  tile.runs = {runs, list_runs(product, block, runs)};
  tile.input = product.input;
  tile.output = product.output;
  tile.source_stride = weights.row_stride;
  tile.resume = product.accumulate || block.terms.begin > 0;
  tile.finish = block.terms.end == product.depth();
  tile.epilogue = product.epilogue;
  tile.prefetcher = Prefetcher::idle(workspace);
  if (in_rows && upcoming.rows > 0 && upcoming.columns > 0) {
    const Index element = traits_of(weights.encoding).element_bytes;
    const Index tiles = divide_up(rows.size(), most_rows) * divide_up(block.columns.size(), panel_width);
    tile.prefetcher = Prefetcher::over(upcoming.first, upcoming.rows, upcoming.columns * element,
                                       weights.row_stride * element, tiles * (depth / kTermsPerTurn));
  }

  GridWalker input_rows(product.input_rows, rows.begin);
  GridWalker output_rows(product.output_rows, rows.begin);
  tile.source = weights.data;
  const Index rest_width = block.columns.size() % panel_width;
  const Index whole_end = block.columns.end - rest_width;
  TileKernel whole_kernel = nullptr;
  TileKernel rest_kernel = nullptr;
  Index height = 0;
  for (Index left = rows.size(); left > 0; left -= height) {
    const bool packing = left == rows.size();
    // A tile of few rows waits on its own sums, so the last tiles share their rows evenly.
    if (packing || left < most_rows * most_rows) {
      height = packing ? std::min(left, most_rows) : even_part(left, most_rows, 1);
      whole_kernel = tile_kernel(height, panel_width);
      if (rest_width > 0) rest_kernel = tile_kernel(height, rest_width);
    }
    input_rows.take(height, tile.input_offsets);
    output_rows.take(height, tile.output_offsets);
    tile.panel = workspace;
    const auto multiply = [&](Index begin, Index end, Index width, TileKernel kernel) WEIGHTMAP_INLINE_LAMBDA {
      tile.columns.begin = begin;
      tile.columns.end = end;
      const bool packs_itself = packing && width == kPanelWidth && height == most_rows && in_rows;
      for (Index column = begin; packing && !packs_itself && column < end; column += width) {
        pack_panel(weights.advanced(column * weights.column_stride), tile.runs, width,
                   tile.panel + (column - begin) * depth);
      }
      (packs_itself ? packing_tile_kernel(weights) : kernel)(tile);
    };
    if (whole_end > block.columns.begin) multiply(block.columns.begin, whole_end, panel_width, whole_kernel);
    if (rest_width > 0) multiply(whole_end, block.columns.end, rest_width, rest_kernel);
    if (tile.finish) {
      activate(tile.epilogue, product.output + block.columns.begin, std::span(tile.output_offsets, height),
               block.columns.size());
    }
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
