#include <memory>
#include <numeric>

#include "schema/graph_generated.h"
#include "tests/runtime/kernels/guarded.h"
#include "tests/support/catch.h"
#include "tests/support/quantized.h"

namespace weightmap::test {
namespace {

struct WinogradCase {
  Index height = 0;
  Index width = 0;
  std::vector<Index> channels;  // Of each source.
  Index filters = 0;
  Index kernel_height = 3;
  Index kernel_width = 3;
  Index dilation_down = 1;
  Index dilation_across = 1;
};

kernels::WindowAxis same_axis(Index length, Index size, Index dilation) {
  return {.input = length, .output = length, .size = size, .dilation = dilation, .before = size / 2 * dilation};
}

// `weight(position)` gives what `weights` holds.
template <typename Weight>
void check_winograd(const WinogradCase& shape, kernels::Weights weights, const Weight& weight) {
  std::mt19937 random(5);
  const auto& [height, width, parts, filters, kernel_height, kernel_width, down, across] = shape;
  const Index channels = std::accumulate(parts.begin(), parts.end(), Index{0});
  const Index outputs = height * width * filters;
  std::vector<std::unique_ptr<Guarded<>>> inputs;
  std::vector<kernels::ChannelSource> sources;
  sources.reserve(parts.size());
  for (const Index part : parts) {
    sources.push_back({inputs.emplace_back(std::make_unique<Guarded<>>(height * width * part, random))->data(), part});
  }
  const RandomEpilogue epilogue(filters, outputs, random);
  std::vector<double> expected;
  for (Index offset = 0; offset < outputs; ++offset) {
    double sum = 0;
    for (Index tap = 0; tap < kernel_width * kernel_height; ++tap) {
      const Index y = offset / filters / width + (tap / kernel_width - kernel_height / 2) * down;
      const Index x = offset / filters % width + (tap % kernel_width - kernel_width / 2) * across;
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      Index row = tap * channels;
      for (const kernels::ChannelSource& source : sources) {
        for (Index c = 0; c < source.channels; ++c) {
          sum +=
              double{source.data[(y * width + x) * source.channels + c]} * weight(row++ * filters + offset % filters);
        }
      }
    }
    expected.push_back(-epilogue.apply(sum, offset % filters, offset));
  }

  const Guarded<> workspace(kernels::kWorkspaceSize);
  std::fill(workspace.begin(), workspace.end(), NAN);
  for (const kernels::Kernels* target : kernels::supported_kernels()) {
    const Guarded<> output(outputs);
    kernels::WinogradConvolution convolution{
        sources,       {{{}, same_axis(height, kernel_height, down), same_axis(width, kernel_width, across)}},
        channels,      weights,
        filters,       output.data(),
        epilogue.get()};
    convolution.epilogue.activation = {schema::UnaryFunction::negate};
    for (const kernels::Range tiles :
         {kernels::Range{0, 1}, {1, convolution.tiles_down() * convolution.tiles_across()}}) {
      target->winograd(convolution, tiles, {0, filters}, workspace.data());
    }
    Mismatches mismatches;
    // The terms' magnitudes average 1/4, and the transforms add about as much rounding again.
    const double bound = rounding_bound(static_cast<double>(kernel_width * kernel_height * channels) / 2);
    for (Index i = 0; i < outputs; ++i) mismatches.compare(output[i], expected[i], bound);
    CAPTURE(target->name, height, width, channels, filters, kernel_height, kernel_width, down, across);
    CHECK(mismatches.first() == kNoMismatch);
  }
}

template <typename Element = float>
void check_winograd(const WinogradCase& shape) {
  std::mt19937 random(6);
  const Index channels = std::accumulate(shape.channels.begin(), shape.channels.end(), Index{0});
  const Guarded<Element> weights(shape.kernel_width * shape.kernel_height * channels * shape.filters, random);
  check_winograd(shape, {weights.data(), *kernels::find_encoding(dtype_of<Element>()), shape.filters},
                 [&](Index position) { return weights[position]; });
}

TEST_CASE("Winograd's method gives the plain convolution") {
  for (const Index width : {5, 6, 7, 8}) check_winograd({width + 1, width, {19}, 67});
  check_winograd({3, 11, {141}, 270});
  check_winograd({41, 21, {3}, 65});
  check_winograd({33, 37, {70}, 73});
  check_winograd({5, 5, {5}, 530});
}

TEST_CASE("Winograd's method takes lines of other kernels, and an input in parts") {
  check_winograd({2, 9, {19}, 35});
  check_winograd({9, 30, {41, 20}, 37, 5});
  check_winograd({7, 9, {33}, 32, 1});
  check_winograd({9, 10, {8, 61, 13}, 24});
}

TEST_CASE("Winograd's method takes kernels of 5 by 5") {
  for (const Index width : {5, 6}) check_winograd({width + 1, width, {19}, 35, 5, 5});
  check_winograd({17, 19, {70, 9}, 73, 5, 5});
  check_winograd<Float16>({5, 7, {17}, 40, 5, 5});
}

TEST_CASE("Winograd's method takes dilated kernels, however much of a last stretch of tiles is left") {
  for (Index width = 12; width < 25; ++width) check_winograd({width - 3, width, {5}, 17, 3, 3, 2, 3});
  check_winograd({13, 11, {19}, 35, 5, 5, 3, 2});
  check_winograd({7, 9, {19}, 35, 3, 3, 4, 12});
  check_winograd({9, 14, {19}, 35, 2, 3, 2, 2});
}

TEST_CASE("Winograd's method widens weights of 16 and 8 bits") {
  check_winograd<Float16>({5, 7, {17}, 128});
  check_winograd<BFloat16>({5, 7, {17}, 70});
  for (const bool in_panels : {true, false}) {
    const RandomQuantized matrix(in_panels, 9 * 31, 43);
    const Guarded<char> bytes(std::ssize(matrix.bytes));
    std::copy(matrix.bytes.begin(), matrix.bytes.end(), bytes.begin());
    const kernels::QuantizedMatrix weights{reinterpret_cast<const std::byte*>(bytes.data()), matrix.layout};
    check_winograd({5, 7, {31}, 43}, {&weights, kernels::Encoding::int8, 43},
                   [&](Index position) { return double{matrix.values[position]}; });
  }
}

}  // namespace
}  // namespace weightmap::test
