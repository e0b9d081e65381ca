// The usual depthwise convolution. Its nine weights stay in registers while it slides along whole lines.
#pragma once

#include "runtime/src/kernels/epilogue-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// Computes `kLines` neighbouring output lines of one example, from `line` on.
template <int kStride, int kLines>
void slide_3x3(const ChannelWindow& window, const float* weights, const Epilogue& epilogue, Index line) {
  constexpr int kInputLines = (kLines - 1) * kStride + 3;
  const WindowAxis& height = window.axes[1];
  const WindowAxis width = window.axes[2];
  const Index channels = window.channels;
  const Index line_size = width.output * channels;
  const Index top = line % height.output * kStride - height.before;
  float* const output = window.output;
  alignas(kCacheLine) static constexpr float kPadding[kLanes] = {};

  for_vectors(channels, [&](Index channel, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    const float* sources[kInputLines];
    Index steps[kInputLines];
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kInputLines; ++i) {
      const bool inside = top + i >= 0 && top + i < height.input;
      const Index input_line = line / height.output * height.input + top + i;
      sources[i] = inside ? window.input + input_line * width.input * channels + channel : kPadding;
      steps[i] = inside ? channels : 0;
    }
    Vector taps[3][3];
    WEIGHTMAP_UNROLL
    for (int tap = 0; tap < 9; ++tap) taps[tap / 3][tap % 3] = load_first(weights + tap * channels + channel, lanes);
    const Vector bias = bias_of(epilogue, channel, lanes);
    const Finisher finisher(epilogue, channel, lanes);

    Vector cells[kInputLines];
    Index column = -width.before;
    const auto load_column = [&]() WEIGHTMAP_INLINE_LAMBDA {
      const bool inside = static_cast<std::uint64_t>(column++) < static_cast<std::uint64_t>(width.input);
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kInputLines; ++i) {
        cells[i] = HWY_LIKELY(inside) ? load_first(std::exchange(sources[i], sources[i] + steps[i]), lanes) : zeros();
      }
    };
    const auto add_column = [&](Vector sum, int output_line, int tap) WEIGHTMAP_INLINE_LAMBDA {
      WEIGHTMAP_UNROLL
      for (int row = 0; row < 3; ++row) sum = hn::MulAdd(cells[output_line * kStride + row], taps[row][tap], sum);
      return sum;
    };

    Vector after_one[kLines];  // The sums that have one column of their three, and those that have two.
    Vector after_two[kLines];
    const auto start_sums = [&]() WEIGHTMAP_INLINE_LAMBDA {
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kLines; ++i) after_one[i] = add_column(bias, i, 0);
    };
    const auto continue_sums = [&]() WEIGHTMAP_INLINE_LAMBDA {
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kLines; ++i) after_two[i] = add_column(after_one[i], i, 1);
    };
    load_column();
    start_sums();
    load_column();
    for (Index offset = line * line_size + channel, end = offset + line_size;;) {
      continue_sums();
      if (kStride == 1) start_sums();
      load_column();
      WEIGHTMAP_UNROLL
      for (int i = 0; i < kLines; ++i) finisher.store(add_column(after_two[i], i, 2), output, offset + i * line_size);
      if ((offset += channels) == end) break;
      if (kStride == 2) {
        start_sums();
        load_column();
      }
    }
  });
  activate(epilogue, output + line * line_size, kLines * line_size);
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
