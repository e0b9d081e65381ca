// The usual depthwise convolution. Its nine weights stay in registers while it slides along whole lines.
#pragma once

#include "runtime/src/kernels/epilogue-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline void activate_lines(const ChannelWindow& window, const Epilogue& epilogue, Range lines) {
  const Index width = window.axes[2].output;
  const Index cells = lines.size() * width;
  float* const first = window.output + lines.begin * width * window.all_channels;
  if (window.all_channels == window.channels) return activate(epilogue, first, cells * window.channels);
  for (Index cell = 0; cell < cells; ++cell) activate(epilogue, first + cell * window.all_channels, window.channels);
}

/// Computes `kLines` neighbouring output lines of one example, from `line` on.
template <int kStride, int kLines>
void slide_3x3(const ChannelWindow& window, const float* weights, const Epilogue& epilogue, Index line) {
  constexpr int kInputLines = (kLines - 1) * kStride + 3;
  const WindowAxis& height = window.axes[1];
  const WindowAxis width = window.axes[2];
  const Index channels = window.channels;
  const Index all = window.all_channels;
  const Index line_size = width.output * all;
  const Index top = line % height.output * kStride - height.before;
  const Index top_line = line / height.output * height.input + top;
  float* const output = window.output;
  const float* const residual = epilogue.residual;
  const Vector lowest = splat(epilogue.lowest);
  const Vector highest = splat(epilogue.highest);
  alignas(kCacheLine) static constexpr float kPadding[kLanes] = {};

  for_vectors(channels, [&](Index channel, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    const float* sources[kInputLines];
    Index steps[kInputLines];
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kInputLines; ++i) {
      const bool inside = top + i >= 0 && top + i < height.input;
      sources[i] = inside ? window.input + (top_line + i) * width.input * channels + channel : kPadding;
      steps[i] = inside ? channels : 0;
    }
    // The scale goes into the weights, which leaves the sums enough of 16 registers.
    const bool is_scaled = epilogue.scale != nullptr;
    const Vector scale = is_scaled ? load_first(epilogue.scale + channel, lanes) : splat(1);
    const Vector bias = hn::MulAdd(bias_of(epilogue, channel, lanes), scale,
                                   is_scaled ? load_first(epilogue.shift + channel, lanes) : zeros());
    Vector taps[3][3];
    WEIGHTMAP_UNROLL
    for (int tap = 0; tap < 9; ++tap)
      taps[tap / 3][tap % 3] = hn::Mul(load_first(weights + tap * all + channel, lanes), scale);

    Vector sums[3][kLines];  // By the tap that the next column is for them.
    Index column = -width.before;
    // `used` has a bit for each tap that takes the column.
    const auto add_column = [&](auto used) WEIGHTMAP_INLINE_LAMBDA {
      constexpr int kUsed = decltype(used)::value;
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kLines; ++i) {
        if ((kUsed & 4) != 0) sums[2][i] = sums[1][i];
        if ((kUsed & 2) != 0) sums[1][i] = sums[0][i];
        if ((kUsed & 1) != 0) sums[0][i] = bias;
      }
      if (HWY_UNLIKELY(static_cast<std::uint64_t>(column++) >= static_cast<std::uint64_t>(width.input))) return;
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kInputLines; ++i) {
        const Vector cell = load_first(std::exchange(sources[i], sources[i] + steps[i]), lanes);
        WEIGHTMAP_UNROLL
        for (int sum = 0; sum < 3 * kLines; ++sum) {
          const int tap = 2 - sum / kLines;
          const int row = i - sum % kLines * kStride;
          if ((kUsed >> tap & 1) != 0 && row >= 0 && row < 3)
            add_product(sums[tap][sum % kLines], cell, taps[row][tap]);
        }
      }
    };
    add_column(std::integral_constant<int, 0b001>());
    if (kStride == 1) add_column(std::integral_constant<int, 0b011>());
    for (Index offset = line * line_size + channel, end = offset + line_size; offset != end; offset += all) {
      if (kStride == 2) add_column(std::integral_constant<int, 0b010>());
      add_column(std::integral_constant < int, kStride == 1 ? 0b111 : 0b101 > ());
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kLines; ++i) {
        const Index place = offset + i * line_size;
        if (HWY_UNLIKELY(residual != nullptr)) sums[2][i] = hn::Add(sums[2][i], load_first(residual + place, lanes));
        store_first(clamp(sums[2][i], lowest, highest), output + place, lanes);
      }
    }
  });
  activate_lines(window, epilogue, {line, line + kLines});
}

inline bool is_3x3(const ChannelWindow& window) {
  const auto& [depth, height, width] = window.axes;
  return depth.input == 1 && depth.output == 1 && depth.size == 1 && depth.before == 0 && height.size == 3 &&
         width.size == 3 && height.dilation == 1 && width.dilation == 1 && height.stride == width.stride &&
         width.stride <= 2;
}

template <int kStride>
void depthwise_3x3(const ChannelWindow& window, const float* weights, const Epilogue& epilogue, Range lines) {
  const Index height = window.axes[1].output;
  for (Index line = lines.begin; line < lines.end; ++line) {
    if constexpr (kHas32Registers) {
      if (line + 1 < lines.end && line % height + 1 < height) {
        slide_3x3<kStride, 2>(window, weights, epilogue, line++);
        continue;
      }
    }
    slide_3x3<kStride, 1>(window, weights, epilogue, line);
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
