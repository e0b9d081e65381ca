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
        row_bytes_(row_bytes),
        stride_bytes_(stride_bytes),
        lines_per_step_(divide_up(rows * divide_up(row_bytes, kCacheLine), steps)) {}

  HWY_INLINE void step() {
    if (rows_ == 0) return;
    for (Index line = 0; line < lines_per_step_; ++line) {
      __builtin_prefetch(row_ + position_, 0, 2);
      position_ += kCacheLine;
      if (position_ < row_bytes_) continue;
      if (--rows_ == 0) return;
      position_ = 0;
      row_ += stride_bytes_;
    }
  }

 private:
  const char* row_ = nullptr;
  Index position_ = 0;
  Index rows_ = 0;
  Index row_bytes_ = 0;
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

/// With a `Source` type, reads the weights from `tile.source` and fills the panel on the way; with void, reads
/// the panel. The first tile of a block thus packs for the others, in the shadow of its own arithmetic.
template <int kRows, int kVectors, typename Source, bool kBlend = false>
void multiply_tile(Tile& tile) {
  const auto lanes_of = [&](int vector) { return vector == kVectors - 1 ? tile.last_lanes : kLanes; };
  float* const output = tile.output;
  const Index column = tile.column;
  Vector sums[kRows][kVectors];
  if (tile.resume) {
    WEIGHTMAP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[row][v] = load_first(output + tile.output_offsets[row] + column + v * kLanes, lanes_of(v));
      }
    }
  } else {
    WEIGHTMAP_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector bias = bias_of(tile.epilogue, column + v * kLanes, lanes_of(v));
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

  Index offsets[kRows];
  WEIGHTMAP_UNROLL
  for (int row = 0; row < kRows; ++row) offsets[row] = tile.output_offsets[row] + column;
  const bool finish = tile.finish;
  WEIGHTMAP_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Index lanes = lanes_of(v);
    if (finish) {
      const Finisher finisher(tile.epilogue, column + v * kLanes, lanes);
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kRows; ++row) finisher.store(sums[row][v], output, offsets[row] + v * kLanes);
    } else {
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kRows; ++row) store_first(sums[row][v], output + offsets[row] + v * kLanes, lanes);
    }
  }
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
TileKernel packing_tile_kernel(DType dtype) {
  constexpr int kRows = tile_rows(kMaxTileVectors);
  if (dtype == DType::f16) return multiply_tile<kRows, kMaxTileVectors, Float16, kBlend>;
  if (dtype == DType::bf16) return multiply_tile<kRows, kMaxTileVectors, BFloat16, kBlend>;
  return multiply_tile<kRows, kMaxTileVectors, float, kBlend>;
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
