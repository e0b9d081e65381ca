// Rasters mark missing cells with values such as -9999 or NaN. Those must reach only the outputs that depend on them.
#include <limits>

#include "tests/runtime/operations/reference.h"

namespace weightmap::test {
namespace {

int max_or_mean_pool(GraphBuilder& graph, int x, bool maximum) {
  schema::PoolT pool;
  pool.function = maximum ? schema::PoolFunction::maximum : schema::PoolFunction::average;
  pool.size = {2, 2};
  pool.window = std::make_unique<schema::WindowT>(schema::WindowT{.strides = {2, 2}});
  return graph.add(std::move(pool), {x});
}

// Six convolutions at two scales, with a skip connection. The first has too few channels for Winograd's method.
Model small_unet(const Lengths& shape) {
  GraphBuilder graph;
  const auto conv = [&](int x, std::int64_t from, std::int64_t to) {
    schema::ConvT same;
    same.window = std::make_unique<schema::WindowT>(schema::WindowT{.padding = schema::Padding::same});
    const int kernel = graph.weights({3, 3, from, to}, std::sqrt(6.0F / 9 / static_cast<float>(from)));
    const int y = graph.add(std::move(same), {x, kernel, graph.weights({to}, 0.05F)});
    return graph.unary(schema::UnaryFunction::clip, y, 0, INFINITY);
  };
  const int skip = conv(conv(graph.input(shape), 1, 32), 32, 32);
  const int low = conv(conv(max_or_mean_pool(graph, skip, true), 32, 40), 40, 32);
  const int cells = graph.add(
      schema::ReshapeT{.shape = {{shape[1] / 2, -1, 0}, {1, -1, 0}, {shape[2] / 2, -1, 0}, {1, -1, 0}, {32, -1, 0}}},
      {low});
  const int spread = graph.binary(schema::BinaryFunction::add, cells, graph.constant({1, 2, 1, 2, 1}, Floats(4)));
  const int high =
      graph.add(schema::ReshapeT{.shape = {{1, -1, 0}, {shape[1], -1, 0}, {shape[2], -1, 0}, {32, -1, 0}}}, {spread});
  graph.output(conv(conv(graph.binary(schema::BinaryFunction::add, skip, high), 32, 32), 32, 33));
  return graph.model();
}

TEST_CASE("a mark for no data spoils no output of a U-Net whose receptive field is free of it") {
  const Lengths shape = {1, 12, 62, 1};
  Predictor predictor(small_unet(shape));
  const Floats image = noise(shape);
  const Floats clean = values_of(predictor.run({{image, shape}})[0]);
  const float mark = GENERATE(1e20F, -32768.0F, -9999.0F, 255.0F, NAN, INFINITY, std::numeric_limits<float>::lowest());
  for (const std::int64_t margin : {1, 2, 3, 4, 5, 6, 7, 8}) {
    Floats marked = image;
    for (std::size_t cell = 0; cell < marked.size(); ++cell) {
      const std::int64_t column = static_cast<std::int64_t>(cell) % 62;
      if (column < margin || column >= 62 - margin) marked[cell] = mark;
    }
    // Two cells before the pooling, two pairs after it, and two more cells.
    const std::int64_t reach = (margin + 2 + 1) / 2 * 2 + 4 + 2;
    const Floats found = values_of(predictor.run({{marked, shape}})[0]);
    Floats inside, expected;
    for (std::size_t at = 0; at < found.size(); ++at) {
      const std::int64_t column = static_cast<std::int64_t>(at) / 33 % 62;
      if (column < reach || column >= 62 - reach) continue;
      inside.push_back(found[at]);
      expected.push_back(clean[at]);
    }
    CAPTURE(mark, margin);
    CHECK(relative_error(inside, expected) < 2e-5);
  }
}

TEST_CASE("Winograd's method gives volumes, batches and bands with marks what the plain method gives") {
  using Dilations = std::vector<std::int32_t>;
  const auto [shape, side, stride, dilations] =
      GENERATE(table<Lengths, int, int, Dilations>({{{2, 5, 7, 10, 40}, 3, 1, {1, 1, 1}},
                                                    {{2, 6, 9, 9, 16}, 3, 2, {2, 1, 1}},
                                                    {{3, 1, 130, 121, 32}, 3, 1, {1, 1, 1}},
                                                    {{2, 1, 31, 33, 24}, 3, 1, {1, 2, 3}},
                                                    {{2, 1, 31, 33, 24}, 5, 1, {1, 1, 1}},
                                                    {{1, 3, 23, 21, 16}, 5, 1, {1, 3, 2}}}));
  const bool masked = GENERATE(false, true);
  CAPTURE(shape, side, dilations, masked);
  const std::int64_t channels = shape.back(), depth = shape[1] > 1 ? 3 : 1, filters = 33;
  Floats image = noise(shape);
  for (std::size_t at = 5; at < image.size(); at += 97 * channels + 1) image[at] = at % 3 == 0 ? NAN : -9999;
  Floats kernel = noise({depth, side, side, channels, filters});
  // As in a PixelCNN, only the taps before the centre count. A mark may then show in none of its tile's outputs.
  for (std::size_t at = 0; masked && at < kernel.size(); ++at) {
    if (static_cast<std::int64_t>(at) / (channels * filters) % (side * side) >= side * side / 2) kernel[at] = 0;
  }
  const auto predict = [&, shape = shape, side = side, stride = stride, dilations = dilations](bool plain) {
    // Three filters are too few for the shortcut.
    GraphBuilder graph;
    const int x = graph.input(shape);
    std::vector<int> parts;
    for (std::int64_t first = 0, count = plain ? 3 : filters; first < filters; first += count) {
      Floats taps;
      for (auto row = kernel.begin() + first; taps.size() < kernel.size() / filters * count;
           row += std::min(filters, kernel.end() - row)) {
        taps.insert(taps.end(), row, row + count);
      }
      schema::ConvT conv;
      conv.window = std::make_unique<schema::WindowT>(
          schema::WindowT{.strides = {1, stride, 1}, .dilations = dilations, .padding = schema::Padding::same});
      parts.push_back(graph.add(std::move(conv), {x, graph.constant({depth, side, side, channels, count}, taps), -1}));
    }
    graph.output(plain ? graph.add(schema::ConcatT{.axis = -1}, parts) : parts[0]);
    Predictor predictor(graph.model(), {.batch_size = 3, .profile = true});
    Floats values = values_of(predictor.run({{image, shape}})[0]);
    CHECK((predictor.profile()[0].kind == "Conv(Winograd)") != plain);
    return values;
  };
  const Floats found = predict(false), expected = predict(true);
  REQUIRE(found.size() == expected.size());
  std::size_t wrong = 0;
  for (std::size_t cell = 0; cell < found.size(); cell += filters) {
    const float *got = &found[cell], *wanted = &expected[cell];
    float size = 0;
    for (int i = 0; i < filters; ++i) size = std::max(size, std::abs(wanted[i]));
    for (int i = 0; i < filters; ++i) {
      wrong += std::isnan(wanted[i]) ? !std::isnan(got[i]) : !(std::abs(got[i] - wanted[i]) <= 3e-5F * size);
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("NaN passes through ReLU and through every window of a pooling that holds it") {
  const Lengths shape = {1, 2, 4, 1};
  GraphBuilder graph;
  const int x = graph.input(shape);
  graph.output(max_or_mean_pool(graph, x, true));
  graph.output(max_or_mean_pool(graph, x, false));
  graph.output(graph.add(schema::ReduceT{.function = schema::ReduceFunction::maximum, .axes = {1, 2}}, {x}));
  graph.output(graph.unary(schema::UnaryFunction::clip, x, 0, INFINITY));
  graph.output(graph.unary(schema::UnaryFunction::clip, graph.conv(x, {1, 1, 1, 1}), 0, 6));  // Fused.
  graph.output(graph.unary(schema::UnaryFunction::leaky_relu, x, 0.1F, INFINITY));
  graph.output(graph.unary(schema::UnaryFunction::leaky_relu, x, 0, INFINITY));
  Predictor predictor(graph.model());
  for (const std::size_t position : {0, 1, 4, 5}) {
    Floats image = noise(shape);
    image[position] = NAN;
    const Outputs outputs = predictor.run({{image, shape}});
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      const std::span<const float> values = outputs[output].values<float>();
      CAPTURE(position, output);
      for (std::size_t i = 0; i < values.size(); ++i)
        CHECK(std::isnan(values[i]) == (i == (output < 3 ? 0 : position)));
    }
  }
}

}  // namespace
}  // namespace weightmap::test
