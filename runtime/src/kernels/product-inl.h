// Matrix products on weights as they are stored. One cache-sized block of weights at a time is packed into the
// workspace and multiplied with many rows, while the next block is prefetched.
#pragma once

#include "runtime/src/kernels/grid_walker-inl.h"
#include "runtime/src/kernels/product_tile-inl.h"
#include "runtime/src/kernels/thin_product-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

// A packed block and the prefetched one share the second-level cache with the activations. CPUs with AVX-512
// have 1 MiB of it or more, others as little as 256 KiB.
inline constexpr Index kBlockSize = kLanes == 16 ? 32 << 10 : 16 << 10;
inline constexpr Index kMaxBlockDepth = 512;
static_assert(kBlockSize <= kWorkspaceSize && kMaxBlockDepth * kMaxTileVectors * kLanes <= kBlockSize);

// Runs are cut this short while there is something to prefetch, since each run is one step of the prefetcher.
inline constexpr Index kPrefetchRunLength = 32;

struct Block {
  Range terms;
  Range columns;
};

inline float element_value(float value) { return value; }
template <typename Half>
float element_value(Half value) {
  return to_float(value);
}

/// Copies `depth` x `columns` weights into rows of whole vectors, padded with zeros.
inline void pack_panel(const Weights& weights, Index depth, Index columns, float* panel) {
  const Index width = round_up(columns, kLanes);
  with_elements(weights, [&](const auto* source) WEIGHTMAP_INLINE_LAMBDA {
    if (weights.column_stride == 1) {
      for (Index k = 0; k < depth; ++k) {
        for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
          store(load_first(source + k * weights.row_stride + start, lanes), panel + k * width + start);
        });
      }
      return;
    }
    for (Index k = 0; k < depth; ++k) store(zeros(), panel + (k + 1) * width - kLanes);
    for (Index column = 0; column < columns; ++column) {
      for (Index k = 0; k < depth; ++k) {
        panel[k * width + column] = element_value(source[k * weights.row_stride + column * weights.column_stride]);
      }
    }
  });
}

/// Lists where `terms` lie in an input row, and returns how many runs that takes.
inline std::size_t list_runs(const Product& product, Range terms, Index longest, Run* runs) {
  GridWalker starts(product.runs, terms.begin / product.run_length);
  std::size_t count = 0;
  Index skipped = terms.begin % product.run_length;
  for (Index left = terms.size(); left > 0; skipped = 0) {
    const Index begin = starts.next() + skipped;
    const Index end = begin + std::min(left, product.run_length - skipped);
    for (Index k = begin; k < end; k += longest) runs[count++] = {k, std::min(k + longest, end)};
    left -= end - begin;
  }
  return count;
}

/// The size of each of the fewest equal parts of `total` that are at most `largest`, a multiple of `grain`.
inline Index even_part(Index total, Index largest, Index grain) {
  return round_up(divide_up(total, divide_up(total, std::max(largest / grain, Index{1}) * grain)), grain);
}

inline Weights weights_at(const Weights& weights, Index term, Index column) {
  return weights.advanced(term * weights.row_stride + column * weights.column_stride);
}

inline void multiply_block(const Product& product, Range rows, Block block, Block next, float* workspace) {
  const Weights& weights = product.weights;
  const Index depth = block.terms.size();
  const Index panel_width = even_part(block.columns.size(), kMaxTileVectors * kLanes, kLanes);
  const Index most_rows = tile_rows(panel_width / kLanes);
  const bool prefetch = next.terms.size() > 0 && weights.column_stride == 1;

  Run runs[kMaxBlockDepth];
  Tile tile;
  tile.runs = {runs, list_runs(product, block.terms, prefetch ? kPrefetchRunLength : depth, runs)};
  tile.output = product.output;
  tile.source_stride = weights.row_stride;
  tile.resume = product.accumulate || block.terms.begin > 0;
  tile.finish = block.terms.end == product.depth();
  tile.epilogue = product.epilogue;
  if (prefetch) {
    const Index element = weights.dtype == DType::f32 ? 4 : 2;
    const Index tiles = divide_up(rows.size(), most_rows) * divide_up(block.columns.size(), panel_width);
    tile.prefetcher = Prefetcher(weights_at(weights, next.terms.begin, next.columns.begin).data, next.terms.size(),
                                 next.columns.size() * element, weights.row_stride * element,
                                 tiles * static_cast<Index>(tile.runs.size()));
  }

  GridWalker input_rows(product.input_rows, rows.begin);
  GridWalker output_rows(product.output_rows, rows.begin);
  for (Index left = rows.size(); left > 0;) {
    const bool packing = left == rows.size();
    // A tile of one or two rows waits on its own sums, so the last two tiles share their rows evenly.
    const Index height = packing || left >= 2 * most_rows || left <= most_rows ? std::min(left, most_rows) : left / 2;
    for (Index row = 0; row < height; ++row) {
      tile.inputs[row] = product.input + input_rows.next();
      tile.output_offsets[row] = output_rows.next();
    }
    tile.panel = workspace;
    for (tile.column = block.columns.begin; tile.column < block.columns.end; tile.column += panel_width) {
      const Index width = std::min(panel_width, block.columns.end - tile.column);
      const Index vectors = divide_up(width, kLanes);
      tile.last_lanes = width - (vectors - 1) * kLanes;
      TileKernel kernel = tile_kernel(height, vectors);
      if (packing) {
        const Weights source = weights_at(weights, block.terms.begin, tile.column);
        tile.source = source.data;
        if (width == kMaxTileVectors * kLanes && height == most_rows && weights.column_stride == 1) {
          kernel = packing_tile_kernel(weights.dtype);
        } else {
          pack_panel(source, depth, width, tile.panel);
        }
      }
      kernel(tile);
      tile.panel += depth * vectors * kLanes;
    }
    for (Index row = 0; tile.finish && row < height; ++row) {
      activate(tile.epilogue, product.output + tile.output_offsets[row] + block.columns.begin, block.columns.size());
    }
    left -= height;
  }
}

inline void product(const Product& product, Range rows, Range columns, float* workspace) {
  if (is_thin(product, rows)) return thin_product(product, rows, columns);
  constexpr Index kPanelWidth = kMaxTileVectors * kLanes;
  const Index depth = product.depth();
  const Index padded_columns = round_up(columns.size(), kPanelWidth);

  // Few rows leave memory in charge, which likes long stretches of each row of weights. Many rows make the
  // partial sums the larger traffic, which deep blocks avoid.
  const Index shallowest = rows.size() <= 32 ? 32 : rows.size() <= 128 ? 128 : 256;
  const Index block_depth = even_part(depth, std::clamp(kBlockSize / padded_columns, shallowest, kMaxBlockDepth), 1);
  const Index block_width = even_part(columns.size(), kBlockSize / block_depth, kPanelWidth);

  // Several blocks go over the same rows, so take only as many as stay cached, but enough to pay for packing.
  const bool one_block = block_depth >= depth && block_width >= columns.size();
  const Index cached_rows = std::max<Index>(3 * kBlockSize / (product.run_length + block_width), 288);
  const Index band_height = one_block ? rows.size() : even_part(rows.size(), cached_rows, 24);

  const auto block_at = [&](Index term, Index column) {
    return Block{{term, std::min(term + block_depth, depth)}, {column, std::min(column + block_width, columns.end)}};
  };
  for (Index row = rows.begin; row < rows.end; row += band_height) {
    const Range band{row, std::min(row + band_height, rows.end)};
    for (Block block = block_at(0, columns.begin); block.columns.begin < columns.end;) {
      const Block next =
          block.terms.end < depth ? block_at(block.terms.end, block.columns.begin) : block_at(0, block.columns.end);
      multiply_block(product, band, block, next.columns.size() > 0 ? next : Block{}, workspace);
      block = next;
    }
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
