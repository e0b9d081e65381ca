// The innermost loop of a product on 8-bit weights: a tile of integer sums that lives in registers.
#pragma once

#include "runtime/src/kernels/integer_dots-inl.h"
#include "runtime/src/kernels/product_block-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// An input is (its code - `zero`) * `scale`.
struct InputSteps {
  float scale;
  float zero;
};

inline constexpr int kVectorsPerPanel = Quantized::kPanelColumns / kLanes;

/// A band of quantized rows, and some neighbouring panels of one block.
struct IntegerTiles {
  const void* codes = nullptr;  ///< [row, `kBlockRows`]
  const InputSteps* steps = nullptr;
  const Index* output_offsets = nullptr;
  float* output = nullptr;
  const std::byte* panels = nullptr;
  const float* scales = nullptr;  ///< Of the first panel's columns.
  Index quads = 0;
  Index column = 0;  ///< That of the output at which the first panel begins. It may be negative.
  Range columns;     ///< Those that may be written.
  bool resume = false;

  [[nodiscard]] Index panel_bytes() const { return (quads + 1) * Quantized::kLineBytes; }
};

/// Where vector `v` of a tile lies from a line of its first panel.
HWY_INLINE Index offset_in_line(int v, Index panel_bytes) {
  return v / kVectorsPerPanel * panel_bytes + v % kVectorsPerPanel * 4 * kLanes;
}

/// For a tile that reaches past the columns that may be written.
HWY_NOINLINE inline void store_some_columns(const float* values, Index width, const IntegerTiles& tiles, Range rows) {
  const Index end = std::min(tiles.column + width, tiles.columns.end);
  for (Index row = rows.begin; row < rows.end; ++row, values += width) {
    float* const output = tiles.output + tiles.output_offsets[row];
    for (Index i = std::max(tiles.column, tiles.columns.begin); i < end; ++i) {
      output[i] = (tiles.resume ? output[i] : 0) + values[i - tiles.column];
    }
  }
}

/// Turns sums of codes into floats, and stores or adds them.
template <int kRows, int kVectors>
HWY_INLINE void store_integer_sums(const IntVector (&sums)[kRows][kVectors], const IntegerTiles& tiles,
                                   Index first_row) {
  constexpr Index kWidth = kVectors * kLanes;
  const std::byte* const column_sums = tiles.panels + tiles.quads * Quantized::kLineBytes;
  Vector values[kRows][kVectors];
  WEIGHTMAP_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int row = i / kVectors, v = i % kVectors;
    const InputSteps& steps = tiles.steps[first_row + row];
    // Both terms are whole numbers below 2^24, so the difference is exact.
    const Vector centred =
        hn::NegMulAdd(load(reinterpret_cast<const float*>(column_sums + offset_in_line(v, tiles.panel_bytes()))),
                      splat(steps.zero), hn::ConvertTo(kTag, sums[row][v]));
    values[row][v] = hn::Mul(hn::Mul(centred, load(tiles.scales + v * kLanes)), splat(steps.scale));
  }
  if (HWY_UNLIKELY(tiles.column < tiles.columns.begin || tiles.column + kWidth > tiles.columns.end)) {
    float all[kRows * kWidth];
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) store(values[i / kVectors][i % kVectors], all + i * kLanes);
    return store_some_columns(all, kWidth, tiles, {first_row, first_row + kRows});
  }
  float* const output = tiles.output + tiles.column;
  const Index* const offsets = tiles.output_offsets + first_row;
  if (tiles.resume) {
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      Vector& value = values[i / kVectors][i % kVectors];
      value = hn::Add(value, load(output + offsets[i / kVectors] + i % kVectors * kLanes));
    }
  }
  WEIGHTMAP_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    store(values[i / kVectors][i % kVectors], output + offsets[i / kVectors] + i % kVectors * kLanes);
  }
}

template <typename Dot, int kRows, int kPanels>
void multiply_integer_tile(const IntegerTiles& tiles, Index first_row) {
  constexpr int kVectors = kPanels * kVectorsPerPanel;
  IntVector sums[kRows][kVectors];
  WEIGHTMAP_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(kIntTag);
  const std::byte* line = tiles.panels;
  const Index panel_bytes = tiles.panel_bytes();
  const auto address = [&](int v) WEIGHTMAP_INLINE_LAMBDA { return line + offset_in_line(v, panel_bytes); };
  const auto* inputs = static_cast<const typename Dot::Code*>(tiles.codes) + first_row * Quantized::kBlockRows;
#pragma GCC unroll 2
  for (Index left = tiles.quads; left > 0; --left, line += Quantized::kLineBytes, inputs += Quantized::kQuadRows) {
    WEIGHTMAP_UNROLL
    for (int panel = 0; panel < kPanels; ++panel) __builtin_prefetch(line + (kPanels + panel) * panel_bytes, 0, 2);
    Dot::add(sums, address, inputs);
  }
  store_integer_sums(sums, tiles, first_row);
}

template <typename Dot, int kPanels, int... kLess>
void multiply_integer_panels(const IntegerTiles& tiles, Index rows, std::integer_sequence<int, kLess...>) {
  static constexpr void (*kKernels[])(const IntegerTiles&, Index) = {multiply_integer_tile<Dot, kLess + 1, kPanels>...};
  for (Index row = 0; row < rows;) {
    const Index left = rows - row;
    const bool shares_evenly = left > Dot::kRows && left < Dot::kRows * Dot::kRows;
    const Index height = shares_evenly ? even_part(left, Dot::kRows, 1) : std::min<Index>(left, Dot::kRows);
    kKernels[height - 1](tiles, row);
    row += height;
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
