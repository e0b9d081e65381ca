// One cache-sized block of a matrix product: its weights are packed into the workspace once, and meet many rows.
#pragma once

#include "runtime/src/kernels/grid_walker-inl.h"
#include "runtime/src/kernels/product_tile-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

// A packed block and the prefetched one share the second-level cache with the activations. CPUs with AVX-512
// have 1 MiB of it or more, others as little as 256 KiB.
inline constexpr Index kBlockSize = kLanes == 16 ? 32 << 10 : 16 << 10;
inline constexpr Index kMaxBlockDepth = 512;
inline constexpr Index kPanelWidth = kMaxTileVectors * kLanes;
static_assert(kBlockSize <= kProductWorkspaceSize && kMaxBlockDepth * kPanelWidth <= kBlockSize);

/// Runs are cut this short while there is something to prefetch. Each is one step of the prefetcher, which stalls
/// if it asks for many lines at once, as it must when few rows share the work.
constexpr Index prefetch_run_length(Range rows) { return rows.end - rows.begin <= 32 ? 8 : 16; }

/// Weights to fetch during a block.
struct Upcoming {
  const void* first = nullptr;
  Index rows = 0;
  Index columns = 0;
};

struct Block {
  Range terms;
  Range columns;
  Index rows_per_run = 0;  ///< Rows of weights from the start of one run to the next.
  Blend blend;
  Upcoming upcoming;
};

inline float element_value(float value) { return value; }
template <typename Half>
float element_value(Half value) {
  return to_float(value);
}

/// As `pack_panel`, for weights that are stored a column after another. It uses up a cache line of each column at a
/// time, since columns that lie a power of two apart would evict one another's lines.
inline void pack_transposed_panel(const Weights& weights, const Tile& tile, Index columns) {
  constexpr Index kTerms = 16;
  const Index width = round_up(columns, kLanes);
  float* panel = tile.panel;
  with_elements(weights, [&](const auto* first) WEIGHTMAP_INLINE_LAMBDA {
    for (const Run& run : tile.runs) {
      for (Index done = 0; done < run.end - run.begin; done += kTerms) {
        const Index terms = std::min(kTerms, run.end - run.begin - done);
        for (Index k = 1; k <= terms; ++k) store(zeros(), panel + k * width - kLanes);
        for (Index i = 0; i < columns; ++i) {
          const auto* source = first + run.weights + done * weights.row_stride + i * weights.column_stride;
          for (Index k = 0; k < terms; ++k) panel[k * width + i] = element_value(source[k * weights.row_stride]);
        }
        panel += terms * width;
      }
    }
  });
}

/// Copies `columns` weights for each term of the tile into rows of whole vectors, padded with zeros.
inline void pack_panel(const Weights& weights, const Tile& tile, Index columns) {
  if (weights.column_stride != 1) return pack_transposed_panel(weights, tile, columns);
  const Index width = round_up(columns, kLanes);
  const Blend blend = tile.blend;
  float* panel = tile.panel;
  with_elements(weights, [&](const auto* first) WEIGHTMAP_INLINE_LAMBDA {
    for (const Run& run : tile.runs) {
      const auto* source = first + run.weights;
      for (Index k = run.begin; k < run.end; ++k, source += weights.row_stride, panel += width) {
        for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
          Vector value = load_first(source + start, lanes);
          if (blend.distance != 0) {
            value = hn::MulAdd(load_first(source + blend.distance + start, lanes), splat(blend.second), value);
            value = hn::MulAdd(load_first(source + 2 * blend.distance + start, lanes), splat(blend.third), value);
          }
          store(value, panel + start);
        });
      }
    }
  });
}

/// Lists where a block's terms lie in an input row, and returns how many runs that takes.
inline std::size_t list_runs(const Product& product, const Block& block, Index longest, Run* runs) {
  Index position = block.terms.begin / product.run_length;
  Index skipped = block.terms.begin % product.run_length;
  GridWalker starts(product.runs, position);
  std::size_t count = 0;
  for (Index left = block.terms.size(); left > 0; skipped = 0, ++position) {
    const Index start = starts.next();
    const Index end = std::min(skipped + left, product.run_length);
    for (Index k = skipped; k < end; k += longest) {
      runs[count++] = {start + k, start + std::min(k + longest, end),
                       (position * block.rows_per_run + k) * product.weights.row_stride};
    }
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
  const bool prefetch = upcoming.rows > 0 && upcoming.columns > 0 && weights.column_stride == 1;

  Run runs[kMaxBlockDepth];
  Tile tile;
  tile.runs = {runs, list_runs(product, block, prefetch ? prefetch_run_length(rows) : depth, runs)};
  tile.input = product.input;
  tile.output = product.output;
  tile.source_stride = weights.row_stride;
  tile.blend = block.blend;
  tile.resume = product.accumulate || block.terms.begin > 0;
  tile.finish = block.terms.end == product.depth();
  tile.epilogue = product.epilogue;
  if (prefetch) {
    const Index element = traits_of(weights.encoding).element_bytes;
    const Index tiles = divide_up(rows.size(), most_rows) * divide_up(block.columns.size(), panel_width);
    tile.prefetcher = Prefetcher(upcoming.first, upcoming.rows, upcoming.columns * element,
                                 weights.row_stride * element, tiles * static_cast<Index>(tile.runs.size()));
  }

  const bool activates = tile.finish && tile.epilogue.activation.function != schema::UnaryFunction::identity;
  GridWalker input_rows(product.input_rows, rows.begin);
  GridWalker output_rows(product.output_rows, rows.begin);
  for (Index left = rows.size(); left > 0;) {
    const bool packing = left == rows.size();
    // A tile of one or two rows waits on its own sums, so the last two tiles share their rows evenly.
    const Index height = packing || left >= 2 * most_rows || left <= most_rows ? std::min(left, most_rows) : left / 2;
    input_rows.take(height, tile.input_offsets);
    output_rows.take(height, tile.output_offsets);
    tile.panel = workspace;
    for (tile.column = block.columns.begin; tile.column < block.columns.end; tile.column += panel_width) {
      const Index width = std::min(panel_width, block.columns.end - tile.column);
      const Index vectors = divide_up(width, kLanes);
      tile.last_lanes = width - (vectors - 1) * kLanes;
      TileKernel kernel = tile_kernel(height, vectors);
      if (packing) {
        const Weights source = weights.advanced(tile.column * weights.column_stride);
        tile.source = source.data;
        if (width == kPanelWidth && height == most_rows && weights.column_stride == 1) {
          kernel = (tile.blend.distance != 0 ? packing_tile_kernel<true> : packing_tile_kernel<false>)(weights);
        } else {
          pack_panel(source, tile, width);
        }
      }
      kernel(tile);
      tile.panel += depth * vectors * kLanes;
    }
    for (Index row = 0; activates && row < height; ++row) {
      activate(tile.epilogue, product.output + tile.output_offsets[row] + block.columns.begin, block.columns.size());
    }
    left -= height;
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
