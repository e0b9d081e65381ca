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

/// Terms in one turn of the innermost loop. A small tile needs several to pay for the loop's own instructions.
inline constexpr Index kTermsPerTurn = kHas32Registers ? 1 : 4;

/// Walks through the next block of weights at an even pace, so that memory works while the tiles compute.
/// Asking for many lines at once would stall them.
struct Prefetcher {
  std::uintptr_t position = 0;
  std::uintptr_t row_end = UINTPTR_MAX;
  Index pace = 0;
  Index row_span = 0;
  Index row_stride = 0;

  /// One that stays at `cached`.
  static Prefetcher idle(const void* cached) { return {reinterpret_cast<std::uintptr_t>(cached)}; }

  /// One that passes `rows` of `row_bytes` in about that many `steps`, if it can.
  static Prefetcher over(const void* first, Index rows, Index row_bytes, Index stride_bytes, Index steps) {
    const auto start = reinterpret_cast<std::uintptr_t>(first);
    const Index span = std::max<Index>(row_bytes - kCacheLine, 1);
    const Index pace = std::min(divide_up(span, std::max<Index>(steps / rows, 1)), 2 * kCacheLine);
    return {start, start + span, pace, span, stride_bytes};
  }

  /// `at` is a copy of `position`, which a loop can keep in a register.
  HWY_INLINE void step(std::uintptr_t& at) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may run past the weights, where a pointer must not.
    const auto* line = reinterpret_cast<const char*>(at);
    __builtin_prefetch(line, 0, 2);
    __builtin_prefetch(line + kCacheLine, 0, 2);
    if (HWY_UNLIKELY((at += pace) >= row_end)) at = (row_end += row_stride) - row_span;
  }
};

/// A row of tiles: a few rows of the input, and neighbouring panels of weights.
struct Tile {
  Index input_offsets[kMaxTileRows] = {};
  Index output_offsets[kMaxTileRows] = {};
  std::span<const Run> runs;
  const float* input = nullptr;
  float* output = nullptr;
  Range columns;           ///< Whole panels, or a single one whose last vector is not full.
  float* panel = nullptr;  ///< The first panel's weights, a row of whole vectors after another. The others follow.
  const void* source = nullptr;
  Index source_stride = 0;
  bool resume = false;  ///< The output holds partial sums.
  bool finish = false;  ///< These are the last terms.
  Epilogue epilogue;
  Prefetcher prefetcher;
};

/// Only with `kWhole` are all the vectors sure to be full.
template <int kRows, int kVectors, bool kWhole>
struct TileSums {
  const Tile& tile;
  Index column;
  Vector sums[kRows][kVectors];

  [[nodiscard]] HWY_INLINE Index lanes_of(int v) const {
    return kWhole || v < kVectors - 1 ? kLanes : std::min(tile.columns.end - column - v * kLanes, kLanes);
  }

  /// Calls `body(sum, offset from the first column of the output, lanes)`.
  template <typename Body>
  HWY_INLINE void for_each(const Body& body) {
    WEIGHTMAP_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Index offset = tile.output_offsets[row];
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) body(sums[row][v], offset + v * kLanes, lanes_of(v));
    }
  }

  HWY_INLINE void start() {
    if (const float* output = tile.output + column; tile.resume) {
      return for_each([&](Vector& sum, Index offset, Index lanes)
                          WEIGHTMAP_INLINE_LAMBDA { sum = load_first(output + offset, lanes); });
    }
    WEIGHTMAP_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector bias = bias_of(tile.epilogue, column + v * kLanes, lanes_of(v));
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kRows; ++row) sums[row][v] = bias;
    }
  }

  /// The epilogue between the bias and the activation, one stage at a time, so that absent stages cost nothing.
  HWY_INLINE void finish() {
    const Epilogue& epilogue = tile.epilogue;
    if (epilogue.scale != nullptr) {
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vector scale = load_first(epilogue.scale + column + v * kLanes, lanes_of(v));
        const Vector shift = load_first(epilogue.shift + column + v * kLanes, lanes_of(v));
        WEIGHTMAP_UNROLL
        for (int row = 0; row < kRows; ++row) sums[row][v] = hn::MulAdd(sums[row][v], scale, shift);
      }
    }
    if (epilogue.residual != nullptr) {
      for_each([residual = epilogue.residual + column](Vector& sum, Index offset, Index lanes)
                   WEIGHTMAP_INLINE_LAMBDA { sum = hn::Add(sum, load_first(residual + offset, lanes)); });
    }
    if (const Vector lowest = splat(epilogue.lowest); epilogue.lowest > -kInfinity) {
      for_each([&](Vector& sum, Index, Index) WEIGHTMAP_INLINE_LAMBDA { sum = at_least(sum, lowest); });
    }
    if (const Vector highest = splat(epilogue.highest); epilogue.highest < kInfinity) {
      for_each([&](Vector& sum, Index, Index) WEIGHTMAP_INLINE_LAMBDA { sum = at_most(sum, highest); });
    }
  }

  HWY_INLINE void store_all() {
    if (tile.finish) finish();
    for_each([output = tile.output + column](Vector& sum, Index offset, Index lanes)
                 WEIGHTMAP_INLINE_LAMBDA { store_first(sum, output + offset, lanes); });
  }
};

template <int kRows, int kVectors>
HWY_INLINE void add_outer_product(Vector (&sums)[kRows][kVectors], const float* const (&inputs)[kRows], Index k,
                                  const Vector (&weights)[kVectors]) {
  WEIGHTMAP_UNROLL
  for (int row = 0; row < kRows; ++row) {
    const Vector input = splat(inputs[row][k]);
    WEIGHTMAP_UNROLL
    for (int v = 0; v < kVectors; ++v) add_product(sums[row][v], input, weights[v]);
  }
}

/// With a `Source` type, reads the weights from `tile.source` and fills the panels on the way; with void, reads
/// the panels. The first rows of a block thus pack for the others, at no cost beside their own arithmetic.
template <int kRows, int kVectors, bool kWhole, typename Source = void>
void multiply_tiles(Tile& tile) {
  // Rare shapes are not worth the code.
  constexpr Index kTerms = kWhole ? kTermsPerTurn : 1;
  const float* inputs[kRows];
  WEIGHTMAP_UNROLL
  for (int row = 0; row < kRows; ++row) inputs[row] = tile.input + tile.input_offsets[row];
  float* panel = tile.panel;
  [[maybe_unused]] const Source* source = nullptr;
  [[maybe_unused]] const Index source_stride = tile.source_stride;
  Prefetcher& prefetcher = tile.prefetcher;
  std::uintptr_t upcoming = prefetcher.position;
  for (Index column = tile.columns.begin; column < tile.columns.end; column += kVectors * kLanes) {
    TileSums<kRows, kVectors, kWhole> sums{tile, column, {}};
    sums.start();
    const auto add_term = [&](Index k) WEIGHTMAP_INLINE_LAMBDA {
      Vector weights[kVectors];
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if constexpr (std::is_void_v<Source>) {
          weights[v] = load(panel + v * kLanes);
        } else {
          store(weights[v] = load(source + v * kLanes), panel + v * kLanes);
        }
      }
      if constexpr (!std::is_void_v<Source>) source += source_stride;
      panel += kVectors * kLanes;
      add_outer_product(sums.sums, inputs, k, weights);
    };
    for (const Run& run : tile.runs) {
      if constexpr (!std::is_void_v<Source>) source = static_cast<const Source*>(tile.source) + column + run.weights;
      Index k = run.begin;
      const Index end = run.end;
      for (; k + kTerms <= end; k += kTerms) {
        asm("" : "+r"(k));  // Or the compiler keeps several offsets, and runs out of registers.
        if (kTerms == kTermsPerTurn || k % kTermsPerTurn == 0) prefetcher.step(upcoming);
        WEIGHTMAP_UNROLL
        for (Index i = 0; i < kTerms; ++i) add_term(k + i);
      }
      for (; kTerms > 1 && k < end; ++k) add_term(k);
    }
    sums.store_all();
  }
  prefetcher.position = upcoming;
  tile.panel = panel;
}

using TileKernel = void (*)(Tile&);

template <int... kPositions>
constexpr std::array<TileKernel, sizeof...(kPositions)> list_tile_kernels(std::integer_sequence<int, kPositions...>) {
  return {multiply_tiles<std::min(kPositions % kMaxTileRows + 1, tile_rows(kPositions / kMaxTileRows + 1)),
                         kPositions / kMaxTileRows + 1, false>...};
}

template <int... kPositions>
constexpr std::array<TileKernel, sizeof...(kPositions)> list_whole_kernels(std::integer_sequence<int, kPositions...>) {
  return {multiply_tiles<tile_rows(kPositions / 3 + 1) - kPositions % 3, kPositions / 3 + 1, true>...};
}

/// Nearly all tiles have whole vectors and almost the most rows, and get code without a further check.
HWY_INLINE TileKernel tile_kernel(Index rows, Index width) {
  static constexpr auto kAny = list_tile_kernels(std::make_integer_sequence<int, kMaxTileRows * kMaxTileVectors>());
  static constexpr auto kWhole = list_whole_kernels(std::make_integer_sequence<int, 3 * kMaxTileVectors>());
  const Index vectors = divide_up(width, kLanes);
  const Index missing = tile_rows(vectors) - rows;
  if (width % kLanes == 0 && missing < 3) return kWhole[(vectors - 1) * 3 + missing];
  return kAny[(vectors - 1) * kMaxTileRows + rows - 1];
}

/// The kernel that also packs. It exists for the largest tile only: narrower matrices are cheap to pack apart.
inline TileKernel packing_tile_kernel(const Weights& weights) {
  TileKernel kernel = nullptr;
  with_elements(weights, [&](const auto* elements) WEIGHTMAP_INLINE_LAMBDA {
    using Element = std::remove_cvref_t<decltype(*elements)>;
    kernel = multiply_tiles<tile_rows(kMaxTileVectors), kMaxTileVectors, true, Element>;
  });
  return kernel;
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
