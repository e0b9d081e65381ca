// Depthwise convolution and pooling: windows that treat each channel alone, and skip their padding.
#pragma once

#include "runtime/src/kernels/depthwise3x3-inl.h"
#include "runtime/src/kernels/epilogue-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// The taps of one output cell along one axis that fall inside the input.
struct Taps {
  Index first = 0;
  Index count = 0;
  Index cell = 0;  ///< The input cell of the first.

  HWY_INLINE Taps(const WindowAxis& axis, Index position) {
    const Index origin = position * axis.stride - axis.before;
    const auto taps_in = [&](Index cells) { return axis.dilation == 1 ? cells : divide_up(cells, axis.dilation); };
    first = origin >= 0 ? 0 : taps_in(-origin);
    count = std::max<Index>(std::min(axis.size, taps_in(std::max<Index>(axis.input - origin, 0))) - first, 0);
    cell = origin + first * axis.dilation;
  }
};

/// The input lines under one output line.
class LineTaps {
 public:
  LineTaps(const ChannelWindow& window, Index line)
      : planes_(window.axes[0], line / window.axes[1].output % window.axes[0].output),
        rows_(window.axes[1], line % window.axes[1].output) {
    const auto& [depth, height, width] = window.axes;
    const Index line_size = width.input * window.channels;
    const Index example = line / height.output / depth.output;
    input_ = ((example * depth.input + planes_.cell) * height.input + rows_.cell) * line_size;
    row_step_ = height.dilation * line_size;
    plane_step_ = depth.dilation * height.input * line_size;
    weights_row_step_ = width.size * window.all_channels;
    weights_plane_step_ = height.size * weights_row_step_;
    weights_ = planes_.first * weights_plane_step_ + rows_.first * weights_row_step_;
  }

  [[nodiscard]] Index count() const { return planes_.count * rows_.count; }

  /// Calls `body` with the offsets of each input line and of its line of weights.
  template <typename Body>
  HWY_INLINE void for_each(const Body& body) const {
    for (Index plane = 0; plane < planes_.count; ++plane) {
      Index input = input_ + plane * plane_step_;
      Index weights = weights_ + plane * weights_plane_step_;
      for (Index row = 0; row < rows_.count; ++row, input += row_step_, weights += weights_row_step_) {
        body(input, weights);
      }
    }
  }

 private:
  Taps planes_;
  Taps rows_;
  Index input_ = 0;
  Index row_step_ = 0;
  Index plane_step_ = 0;
  Index weights_ = 0;
  Index weights_row_step_ = 0;
  Index weights_plane_step_ = 0;
};

/// Folds the taps of each cell of an output line: `fold(sum, input offset, weights offset, lanes)` from
/// `start(channel, lanes)`, then `finish(sum, output offset, channel, lanes, taps)`.
template <typename Start, typename Fold, typename Finish>
HWY_INLINE void fold_line(const ChannelWindow& window, Index line, const Start& start, const Fold& fold,
                          const Finish& finish) {
  const WindowAxis width = window.axes[2];
  const Index channels = window.channels;
  const Index all = window.all_channels;
  const LineTaps lines(window, line);
  for (Index x = 0; x < width.output; ++x) {
    const Taps taps(width, x);
    const auto fold_some = [&](auto count, Index channel, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      constexpr int kVectors = decltype(count)::value;
      Vector sums[kVectors];
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[v] = start(channel + v * kLanes, lanes);
      lines.for_each([&](Index input, Index weights) WEIGHTMAP_INLINE_LAMBDA {
        input += taps.cell * channels + channel;
        weights += taps.first * all + channel;
        for (Index tap = 0; tap < taps.count; ++tap, input += width.dilation * channels, weights += all) {
          WEIGHTMAP_UNROLL
          for (int v = 0; v < kVectors; ++v) sums[v] = fold(sums[v], input + v * kLanes, weights + v * kLanes, lanes);
        }
      });
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Index own = channel + v * kLanes;
        finish(sums[v], (line * width.output + x) * all + own, own, lanes, lines.count() * taps.count);
      }
    };
    // Four vectors share the loops, and one alone would wait for its own sum.
    Index done = 0;
    for (; done + 4 * kLanes <= channels; done += 4 * kLanes) fold_some(std::integral_constant<int, 4>(), done, kLanes);
    for_vectors(channels - done, [&](Index channel, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      fold_some(std::integral_constant<int, 1>(), done + channel, lanes);
    });
  }
}

template <bool kMaximum>
void pool(const ChannelWindow& window, Range lines) {
  const float* const input = window.input;
  float* const output = window.output;
  for (Index line = lines.begin; line < lines.end; ++line) {
    fold_line(
        window, line, [](Index, Index) WEIGHTMAP_INLINE_LAMBDA { return splat(kMaximum ? -kInfinity : 0); },
        [&](Vector sum, Index offset, Index, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
          const Vector value = load_first(input + offset, lanes);
          return kMaximum ? larger(sum, value) : hn::Add(sum, value);
        },
        [&](Vector sum, Index offset, Index, Index lanes, Index taps) WEIGHTMAP_INLINE_LAMBDA {
          store_first(kMaximum ? sum : hn::Div(sum, splat(static_cast<float>(taps))), output + offset, lanes);
        });
  }
}

inline void depthwise_line(const ChannelWindow& window, const float* weights, const Epilogue& epilogue, Index line) {
  fold_line(
      window, line,
      [&](Index channel, Index lanes) WEIGHTMAP_INLINE_LAMBDA { return bias_of(epilogue, channel, lanes); },
      [&](Vector sum, Index input, Index weight, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
        return hn::MulAdd(load_first(window.input + input, lanes), load_first(weights + weight, lanes), sum);
      },
      [&](Vector sum, Index offset, Index channel, Index lanes, Index)
          WEIGHTMAP_INLINE_LAMBDA { Finisher(epilogue, channel, lanes).store(sum, window.output, offset); });
}

// As many sums as leave registers for seven weights and an input on targets with 16 of them.
inline constexpr int kStripLength = 7;

/// A strip of neighbouring output cells, which share the loads of their inputs and weights.
template <int kSize, int kStride, bool kAtEdge>
void depthwise_strip(const ChannelWindow& window, const float* weights, const Epilogue& shared_epilogue,
                     const LineTaps& shared_lines, Index line, Index x) {
  constexpr int kCells = (kStripLength - 1) * kStride + kSize;
  const Epilogue epilogue = shared_epilogue;
  const LineTaps lines = shared_lines;
  const WindowAxis width = window.axes[2];
  const Index channels = window.channels;
  const float* const input = window.input;
  float* const output = window.output;
  const Index origin = x * kStride - width.before;
  const Index all = window.all_channels;
  const Index output_offset = (line * width.output + x) * all;
  for_vectors(channels, [&](Index channel, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    Vector sums[kStripLength];
    const Vector bias = bias_of(epilogue, channel, lanes);
    WEIGHTMAP_UNROLL
    for (Vector& sum : sums) sum = bias;
    lines.for_each([&](Index input_line, Index weights_line) WEIGHTMAP_INLINE_LAMBDA {
      Vector taps[kSize];
      WEIGHTMAP_UNROLL
      for (int tap = 0; tap < kSize; ++tap) taps[tap] = load_first(weights + weights_line + tap * all + channel, lanes);
      Index offset = input_line + origin * channels + channel;
      WEIGHTMAP_UNROLL
      for (int cell = 0; cell < kCells; ++cell, offset += channels) {
        if (kAtEdge && static_cast<std::uint64_t>(origin + cell) >= static_cast<std::uint64_t>(width.input)) continue;
        const Vector value = load_first(input + offset, lanes);
        WEIGHTMAP_UNROLL
        for (int i = 0; i < kStripLength; ++i) {
          const int tap = cell - i * kStride;
          if (tap >= 0 && tap < kSize) add_product(sums[i], value, taps[tap]);
        }
      }
    });
    const Finisher finisher(epilogue, channel, lanes);
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kStripLength; ++i) {
      if (!kAtEdge || x + i < width.output) finisher.store(sums[i], output, output_offset + i * all + channel);
    }
  });
}

template <int kSize, int kStride>
void depthwise_strips(const ChannelWindow& window, const float* weights, const Epilogue& epilogue, Index line) {
  const WindowAxis& width = window.axes[2];
  const LineTaps lines(window, line);
  for (Index x = 0; x < width.output; x += kStripLength) {
    const Index origin = x * kStride - width.before;
    if (origin >= 0 && origin + (kStripLength - 1) * kStride + kSize <= width.input &&
        x + kStripLength <= width.output) {
      depthwise_strip<kSize, kStride, false>(window, weights, epilogue, lines, line, x);
    } else {
      depthwise_strip<kSize, kStride, true>(window, weights, epilogue, lines, line, x);
    }
  }
}

inline void depthwise(const ChannelWindow& window, const float* weights, const Epilogue& epilogue, Range lines) {
  const WindowAxis& width = window.axes[2];
  if (is_3x3(window))
    return (width.stride == 1 ? depthwise_3x3<1> : depthwise_3x3<2>)(window, weights, epilogue, lines);
  auto* compute_line = depthwise_line;
  if (width.dilation == 1 && width.stride <= 2) {
    if (width.size == 3) compute_line = width.stride == 1 ? depthwise_strips<3, 1> : depthwise_strips<3, 2>;
    if (width.size == 5) compute_line = width.stride == 1 ? depthwise_strips<5, 1> : depthwise_strips<5, 2>;
    if (width.size == 7) compute_line = width.stride == 1 ? depthwise_strips<7, 1> : depthwise_strips<7, 2>;
  }
  for (Index line = lines.begin; line < lines.end; ++line) {
    compute_line(window, weights, epilogue, line);
    activate_lines(window, epilogue, {line, line + 1});
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
