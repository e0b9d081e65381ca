#include "tests/runtime/kernels/guarded.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

using kernels::WindowAxis;

WindowAxis padded_axis(Index input, Index size, Index stride, Index dilation = 1) {
  const Index output = divide_up(input, stride);
  return {input,  output,   size,
          stride, dilation, std::max<Index>((output - 1) * stride + (size - 1) * dilation + 1 - input, 0) / 2};
}

void check_window(const std::array<WindowAxis, 3>& axes, Index channels) {
  constexpr Index kBatch = 2;
  constexpr Index kSlice = 17;  // The fourth kind is the depthwise one again, that many channels at a time.
  std::mt19937 random(2);
  const Index lines = kBatch * axes[0].output * axes[1].output;
  const Index outputs = lines * axes[2].output * channels;
  const Index taps = axes[0].size * axes[1].size * axes[2].size;
  const Index inputs = kBatch * axes[0].input * axes[1].input * axes[2].input * channels;
  const Guarded<> input(inputs, random);
  const Guarded<> weights(taps * channels, random);
  const RandomEpilogue epilogue(channels, outputs, random);

  std::array<std::vector<double>, 3> expected;
  for (Index offset = 0; offset < outputs; ++offset) {
    const Index channel = offset % channels;
    double convolved = 0, peak = -kernels::kInfinity, sum = 0, cells = 0;
    for (Index tap = 0; tap < taps; ++tap) {
      Index position = offset / channels, rest = tap, source = 0, stride = 1;
      bool inside = true;
      for (int i = 2; i >= 0; --i) {
        const WindowAxis& axis = axes[i];
        const Index cell = position % axis.output * axis.stride + rest % axis.size * axis.dilation - axis.before;
        inside = inside && cell >= 0 && cell < axis.input;
        source += cell * stride;
        stride *= axis.input;
        position /= axis.output;
        rest /= axis.size;
      }
      if (!inside) continue;
      const double value = input[(position * stride + source) * channels + channel];
      convolved += value * weights[tap * channels + channel];
      peak = std::max(peak, value);
      sum += value;
      ++cells;
    }
    expected[0].push_back(epilogue.apply(convolved, channel, offset));
    expected[1].push_back(peak);
    expected[2].push_back(sum / cells);
  }

  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    for (int kind = 0; kind < 4; ++kind) {
      const Guarded<> output(outputs);
      const kernels::ChannelWindow window{input.data(), output.data(), axes, channels};
      for (const kernels::Range range : {kernels::Range{0, 1}, {1, lines}}) {
        if (kind == 0) target->depthwise(window, weights.data(), epilogue.get(), range);
        if (kind == 1) target->max_pool(window, range);
        if (kind == 2) target->average_pool(window, range);
      }
      for (Index first = 0; kind == 3 && first < channels; first += kSlice) {
        const Index count = std::min(kSlice, channels - first);
        std::vector<float> slice;
        for (Index i = first; i < inputs; i += channels)
          slice.insert(slice.end(), input.data() + i, input.data() + i + count);
        target->depthwise({slice.data(), output.data() + first, axes, count, channels}, weights.data() + first,
                          epilogue.get().advanced(first), {0, lines});
      }
      Mismatches mismatches;
      for (Index i = 0; i < outputs; ++i)
        mismatches.compare(output[i], expected[kind % 3][i], rounding_bound(static_cast<double>(taps)));
      CAPTURE(target->name, kind, channels, axes[2].input, axes[2].size, axes[2].stride);
      CHECK(mismatches.first() == kNoMismatch);
    }
  }
}

TEST_CASE("depthwise convolution and pooling are right at every edge") {
  for (const Index channels : {1, 19}) {
    for (const Index width : {1, 6, 7, 8, 31}) {
      for (const Index size : {2, 3, 5, 7}) {
        for (const Index stride : {1, 2, 3})
          check_window({{{}, padded_axis(4, 3, stride), padded_axis(width, size, stride)}}, channels);
      }
    }
  }
  check_window({{{}, padded_axis(5, 3, 1), padded_axis(16, 3, 1)}}, 32);
}

TEST_CASE("a window of 3 by 3 is right with no padding and with much") {
  for (const Index stride : {1, 2}) {
    for (const Index padding : {0, 2}) {
      const kernels::WindowAxis axis{
          .input = 9, .output = (6 + 2 * padding) / stride + 1, .size = 3, .stride = stride, .before = padding};
      check_window({{{}, axis, axis}}, 21);
    }
  }
}

TEST_CASE("windows are right with dilation, without padding and in three dimensions") {
  check_window({{{}, padded_axis(7, 3, 1, 2), padded_axis(9, 3, 1, 3)}}, 5);
  check_window({{{}, padded_axis(3, 2, 1, 2), padded_axis(9, 4, 1, 2)}}, 147);
  check_window({{{}, {}, {.input = 20, .output = 18, .size = 3}}}, 17);
  check_window({padded_axis(4, 2, 2), padded_axis(3, 3, 1), padded_axis(9, 3, 2)}, 6);
}

}  // namespace
}  // namespace weightmap::test
