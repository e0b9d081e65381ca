// Scattered output cells of a convolution, computed without Winograd's shortcut.
#pragma once

#include "runtime/src/kernels/product-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// Calls `body(tap, source, channel in the source, term, count)` for the stretches of `terms` that lie together in an
/// input cell. A term is a tap's number times the channels, plus a channel.
template <typename Body>
HWY_INLINE void for_each_stretch(const WinogradConvolution& convolution, Range terms, const Body& body) {
  for (Index tap = terms.begin / convolution.channels, start = tap * convolution.channels; start < terms.end; ++tap) {
    for (const ChannelSource& source : convolution.sources) {
      const Index first = std::max(start, terms.begin);
      const Index count = std::min(start + source.channels, terms.end) - first;
      if (count > 0) body(tap, source, first - start, first, count);
      start += source.channels;
    }
  }
}

/// Copies some terms of an output cell's patch, with zeros for the padding.
inline void gather_patch(const WinogradConvolution& convolution, Index cell, Range terms, float* patch) {
  Index origin[3];
  for (int i = 2; i >= 0; --i) {
    const WindowAxis& axis = convolution.axes[i];
    origin[i] = cell % axis.output * axis.stride - axis.before;
    cell /= axis.output;
  }
  const Index height = convolution.axes[1].size;
  const Index width = convolution.axes[2].size;
  for_each_stretch(convolution, terms, [&](Index tap, const ChannelSource& source, Index channel, Index, Index count) {
    const Index taps[3] = {tap / width / height, tap / width % height, tap % width};
    Index place = 0;
    bool inside = true;
    for (int i = 0; i < 3 && inside; ++i) {
      const Index position = origin[i] + taps[i] * convolution.axes[i].dilation;
      inside = position >= 0 && position < convolution.axes[i].input;
      place = place * convolution.axes[i].input + position;
    }
    const Index offset = cell * source.example_stride + place * source.channels + channel;
    patch = inside ? std::copy_n(source.data + offset, count, patch) : std::fill_n(patch, count, 0.0F);
  });
}

inline constexpr Index kMostDirectColumns = 512;
inline constexpr Index kDirectWorkspaceSize = Index{208} << 10;

/// `cells` are numbered through batch, depth, height and width.
inline void compute_directly(const WinogradConvolution& whole, std::span<const Index> cells, Range columns,
                             float* workspace) {
  constexpr Index kRows = 96;
  constexpr Index kTerms = 1024;
  static_assert(kProductWorkspaceSize + kRows * (kTerms + kMostDirectColumns) <= kDirectWorkspaceSize);
  float* const patches = workspace + kProductWorkspaceSize;
  float* const sums = patches + kRows * kTerms;
  const Index depth = whole.axes[0].size * whole.axes[1].size * whole.axes[2].size * whole.channels;
  for (Index first = 0; first < std::ssize(cells); first += kRows) {
    const Index rows = std::min(kRows, std::ssize(cells) - first);
    for (Index term = 0; term < depth; term += kTerms) {
      const Range terms{term, std::min(term + kTerms, depth)};
      for (Index row = 0; row < rows; ++row) {
        gather_patch(whole, cells[first + row], terms, patches + row * terms.size());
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
      const Index offset = cells[first + row] * whole.filters;
      std::copy_n(sums + row * columns.size(), columns.size(), whole.output + offset + columns.begin);
      finish_row(whole.epilogue, whole.output, whole.output, offset, columns);
    }
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
