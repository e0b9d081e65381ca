// The innermost loop of a matrix product: a tile of sums that lives in registers.
#pragma once

#include "runtime/src/kernels/epilogue-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline constexpr int kMaxTileVectors = kHas32Registers ? 4 : 2;
inline constexpr int kMaxTileRows = 8;

/// The most rows whose sums fit in registers beside a row of weights and one input.
constexpr int tile_rows(Index vectors) { return vectors == kMaxTileVectors ? 6 : kMaxTileRows; }

/// Consecutive values of an input row, by their offsets from its start, and where their weights begin.
struct Run {
  Index begin;
  Index end;
  Index weights;
};

/// Packs w[0] + second * w[distance] + third * w[2 * distance] in place of each weight, unless `distance` is 0.
struct Blend {
  Index distance = 0;
  float second = 0;
  float third = 0;
};

/// Asks for the next block of weights a few lines at a time, so that memory works while the tiles compute.
class Prefetcher {
 public:
  Prefetcher() = default;
  Prefetcher(const void* first, Index rows, Index row_bytes, Index stride_bytes, Index steps)
      : row_(static_cast<const char*>(first)),
        rows_(rows),
        lines_per_row_(divide_up(row_bytes, kCacheLine)),
        stride_bytes_(stride_bytes),
        lines_per_step_(divide_up(rows * lines_per_row_, steps)) {}

  HWY_INLINE void step() {
    for (Index left = lines_per_step_; left > 0 && rows_ > 0;) {
      const char* line = row_ + position_ * kCacheLine;
      const Index count = std::min(left, lines_per_row_ - position_);
      for (Index i = 0; i < count; ++i) __builtin_prefetch(line + i * kCacheLine, 0, 2);
      left -= count;
      position_ += count;
      if (position_ < lines_per_row_) return;
      --rows_;
      position_ = 0;
      row_ += stride_bytes_;
    }
  }

 private:
  const char* row_ = nullptr;
  Index position_ = 0;
  Index rows_ = 0;
  Index lines_per_row_ = 0;
  Index stride_bytes_ = 0;
  Index lines_per_step_ = 0;
};

struct Tile {
  Index input_offsets[kMaxTileRows] = {};
  Index output_offsets[kMaxTileRows] = {};
  std::span<const Run> runs;
  const float* input = nullptr;
  float* output = nullptr;
  Index column = 0;
  Index last_lanes = 0;    ///< Columns in the last vector.
  float* panel = nullptr;  ///< The tile's weights, a row of whole vectors after another.
  const void* source = nullptr;
  Index source_stride = 0;
  Blend blend;
  bool resume = false;  ///< The output holds partial sums.
  bool finish = false;  ///< These are the last terms.
  Epilogue epilogue;
  Prefetcher prefetcher;
};

/// Calls `body(sum, offset in the output, lanes)` for each of a tile's sums. Nearly all tiles have whole vectors
/// only, and get code without a further check.
template <int kRows, int kVectors, typename Body>
HWY_INLINE void for_each_sum(const Tile& tile, Vector (&sums)[kRows][kVectors], const Body& body) {
  const Index column = tile.column;
  const auto visit = [&](Index last_lanes) WEIGHTMAP_INLINE_LAMBDA {
    WEIGHTMAP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Index offset = tile.output_offsets[row] + column;
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v)
        body(sums[row][v], offset + v * kLanes, v == kVectors - 1 ? last_lanes : kLanes);
    }
  };
  if (kRows >= 5 && HWY_LIKELY(tile.last_lanes == kLanes)) return visit(kLanes);
  visit(tile.last_lanes);
}

/// The epilogue between the bias and the activation, one stage at a time, so that absent stages cost nothing.
template <int kRows, int kVectors>
HWY_INLINE void finish_sums(const Tile& tile, Vector (&sums)[kRows][kVectors]) {
  const Epilogue& epilogue = tile.epilogue;
  if (epilogue.scale != nullptr) {
    WEIGHTMAP_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Index lanes = v == kVectors - 1 ? tile.last_lanes : kLanes;
      const Vector scale = load_first(epilogue.scale + tile.column + v * kLanes, lanes);
      const Vector shift = load_first(epilogue.shift + tile.column + v * kLanes, lanes);
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kRows; ++row) sums[row][v] = hn::MulAdd(sums[row][v], scale, shift);
    }
  }
  if (const float* residual = epilogue.residual) {
    for_each_sum(tile, sums, [&](Vector& sum, Index offset, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      sum = hn::Add(sum, load_first(residual + offset, lanes));
    });
  }
  if (const Vector lowest = splat(epilogue.lowest); epilogue.lowest != -kInfinity) {
    for_each_sum(tile, sums, [&](Vector& sum, Index, Index) WEIGHTMAP_INLINE_LAMBDA { sum = at_least(sum, lowest); });
  }
  if (const Vector highest = splat(epilogue.highest); epilogue.highest != kInfinity) {
    for_each_sum(tile, sums, [&](Vector& sum, Index, Index) WEIGHTMAP_INLINE_LAMBDA { sum = at_most(sum, highest); });
  }
}

/// With a `Source` type, reads the weights from `tile.source` and fills the panel on the way; with void, reads
/// the panel. The first tile of a block thus packs for the others, at no cost beside its own arithmetic.
template <int kRows, int kVectors, typename Source, bool kBlend = false>
void multiply_tile(Tile& tile) {
  float* const output = tile.output;
  Vector sums[kRows][kVectors];
  if (tile.resume) {
    for_each_sum(tile, sums, [&](Vector& sum, Index offset, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      sum = load_first(output + offset, lanes);
    });
  } else {
    WEIGHTMAP_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector bias =
          bias_of(tile.epilogue, tile.column + v * kLanes, v == kVectors - 1 ? tile.last_lanes : kLanes);
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kRows; ++row) sums[row][v] = bias;
    }
  }

  const float* inputs[kRows];
  WEIGHTMAP_UNROLL
  for (int row = 0; row < kRows; ++row) inputs[row] = tile.input + tile.input_offsets[row];
  float* panel = tile.panel;
  [[maybe_unused]] const Source* source = nullptr;
  [[maybe_unused]] const Index distance = tile.blend.distance;
  [[maybe_unused]] const Vector second = splat(tile.blend.second);
  [[maybe_unused]] const Vector third = splat(tile.blend.third);
  [[maybe_unused]] const Index source_stride = tile.source_stride;
  for (const Run run : tile.runs) {
    tile.prefetcher.step();
    if constexpr (!std::is_void_v<Source>) source = static_cast<const Source*>(tile.source) + run.weights;
    Index k = run.begin;
    do {
      Vector weights[kVectors];
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if constexpr (std::is_void_v<Source>) {
          weights[v] = load(panel + v * kLanes);
        } else {
          weights[v] = load(source + v * kLanes);
          if constexpr (kBlend) {
            weights[v] = hn::MulAdd(load(source + distance + v * kLanes), second, weights[v]);
            weights[v] = hn::MulAdd(load(source + 2 * distance + v * kLanes), third, weights[v]);
          }
          store(weights[v], panel + v * kLanes);
        }
      }
      if constexpr (!std::is_void_v<Source>) source += source_stride;
      panel += kVectors * kLanes;
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const Vector input = splat(inputs[row][k]);
        WEIGHTMAP_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[row][v] = hn::MulAdd(input, weights[v], sums[row][v]);
      }
    } while (++k < run.end);
  }

  if (tile.finish) finish_sums(tile, sums);
  for_each_sum(tile, sums, [&](Vector& sum, Index offset, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    store_first(sum, output + offset, lanes);
  });
}

using TileKernel = void (*)(Tile&);

template <int... kPositions>
constexpr std::array<TileKernel, sizeof...(kPositions)> list_tile_kernels(std::integer_sequence<int, kPositions...>) {
  return {multiply_tile<std::min(kPositions % kMaxTileRows + 1, tile_rows(kPositions / kMaxTileRows + 1)),
                        kPositions / kMaxTileRows + 1, void>...};
}

HWY_INLINE TileKernel tile_kernel(Index rows, Index vectors) {
  static constexpr auto kKernels = list_tile_kernels(std::make_integer_sequence<int, kMaxTileRows * kMaxTileVectors>());
  return kKernels[(vectors - 1) * kMaxTileRows + rows - 1];
}

/// The kernel that also packs. It exists for the largest tile only: narrower matrices are cheap to pack apart.
template <bool kBlend>
TileKernel packing_tile_kernel(const Weights& weights) {
  TileKernel kernel = nullptr;
  with_elements(weights, [&](const auto* elements) WEIGHTMAP_INLINE_LAMBDA {
    using Element = std::remove_cvref_t<decltype(*elements)>;
    kernel = multiply_tile<tile_rows(kMaxTileVectors), kMaxTileVectors, Element, kBlend>;
  });
  return kernel;
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
