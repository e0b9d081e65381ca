// Scattered output cells of a convolution, computed without Winograd's shortcut.
#pragma once

#include "runtime/src/kernels/product-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// Copies some terms of an output cell's patch, with zeros for the padding.
inline void gather_patch(const WinogradProduct& winograd, Index cell, Range terms, float* patch) {
  const Index channels = winograd.product.run_length;
  Index origin[3];
  for (int i = 2; i >= 0; --i) {
    const WindowAxis& axis = winograd.axes[i];
    origin[i] = cell % axis.output * axis.stride - axis.before;
    cell /= axis.output;
  }
  const float* const image = winograd.images + cell * winograd.example_stride;
  const Index height = winograd.axes[1].size;
  for (Index term = terms.begin, tap = term / channels; term < terms.end; ++tap) {
    const Index taps[3] = {tap / 3 / height, tap / 3 % height, tap % 3};
    Index source = 0;
    bool inside = true;
    for (int i = 0; i < 3 && inside; ++i) {
      const Index position = origin[i] + taps[i] * winograd.axes[i].dilation;
      inside = position >= 0 && position < winograd.axes[i].input;
      source = source * winograd.axes[i].input + position;
    }
    const Index count = std::min((tap + 1) * channels, terms.end) - term;
    patch = inside ? std::copy_n(image + source * channels + (term - tap * channels), count, patch)
                   : std::fill_n(patch, count, 0.0F);
    term += count;
  }
}

inline constexpr Index kMostDirectColumns = 256;

/// `cells` are numbered through batch, depth, height and width. It uses all of the workspace.
inline void compute_directly(const WinogradProduct& winograd, std::span<const Index> cells, Range columns,
                             float* workspace) {
  constexpr Index kRows = 96;
  constexpr Index kTerms = 1024;
  static_assert(kProductWorkspaceSize + kRows * (kTerms + kMostDirectColumns) <= kWorkspaceSize);
  float* const patches = workspace + kProductWorkspaceSize;
  float* const sums = patches + kRows * kTerms;
  const Product& whole = winograd.product;
  const Index depth = 3 * whole.depth();
  for (Index first = 0; first < std::ssize(cells); first += kRows) {
    const Index rows = std::min(kRows, std::ssize(cells) - first);
    for (Index term = 0; term < depth; term += kTerms) {
      const Range terms{term, std::min(term + kTerms, depth)};
      for (Index row = 0; row < rows; ++row) {
        gather_patch(winograd, cells[first + row], terms, patches + row * terms.size());
      }
      product({.input = patches,
               .input_rows = Grid::line(rows, terms.size()),
               .run_length = terms.size(),
               .weights = whole.weights.advanced(term * whole.weights.row_stride + columns.begin),
               .columns = columns.size(),
               .output = sums,
               .output_rows = Grid::line(rows, columns.size()),
               .accumulate = term > 0},
              {0, rows}, {0, columns.size()}, workspace);
    }
    for (Index row = 0; row < rows; ++row) {
      const Index offset = cells[first + row] * whole.columns;
      std::copy_n(sums + row * columns.size(), columns.size(), whole.output + offset + columns.begin);
      finish_row(whole.epilogue, whole.output, whole.output, offset, columns);
    }
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
