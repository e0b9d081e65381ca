// Large shapes take other paths than the small fixtures of Keras do. Each must give what the plain path gives.
#include <numeric>

#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

using schema::Cell;

std::string operations_of(const Predictor& predictor) {
  std::string text;
  for (const OperationTime& time : predictor.profile()) text += time.kind + ' ';
  return text;
}

template <typename Kind>
Kind with_window(int stride, int dilation, schema::Padding padding) {
  Kind kind;
  kind.window = std::make_unique<schema::WindowT>(
      schema::WindowT{.strides = {stride, stride}, .dilations = {dilation, dilation}, .padding = padding});
  return kind;
}

TEST_CASE("a large RNN gives one example what it gives it in a batch") {
  const auto [cell, gates, units] = GENERATE(table<Cell, int, int>(
      {{Cell::lstm, 4, 517}, {Cell::lstm, 4, 512}, {Cell::gru_reset_after, 3, 600}, {Cell::simple, 1, 1030}}));
  const int steps = GENERATE(4, 5);
  const bool extras = steps == 5;
  CAPTURE(gates, steps);
  GraphBuilder graph;
  const int x = graph.input({-1, steps, 3});
  const int mask = graph.input({-1, steps});
  const int state = graph.input({-1, units});
  schema::RecurrentT recurrent;
  recurrent.cell = cell;
  recurrent.backward = extras;
  recurrent.return_sequences = true;
  recurrent.activation = std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::tanh});
  recurrent.gate_activation =
      std::make_unique<schema::UnaryT>(schema::UnaryT{.function = schema::UnaryFunction::sigmoid});
  const int width = gates * units;
  const int bias = graph.weights(cell == Cell::gru_reset_after ? Lengths{2, width} : Lengths{width});
  const int y = graph.add(std::move(recurrent),
                          {x, graph.weights({3, width}), graph.weights({units, width}, 0.05F), bias, extras ? mask : -1,
                           extras ? state : -1},
                          2);
  graph.output(y);
  graph.output(y + 1);

  Predictor predictor(graph.model(), {.batch_size = 2});
  const std::vector<float> inputs = noise({2, steps, 3});
  const std::vector<float> states = noise({2, units});
  std::vector<float> masks(2 * steps, 1);
  masks[2] = 0;
  const auto run = [&, units = units](std::int64_t batch) {
    return predictor.run({{std::span(inputs).first(batch * steps * 3), {batch, steps, 3}},
                          {std::span<const float>(masks).first(batch * steps), {batch, steps}},
                          {std::span(states).first(batch * units), {batch, units}}});
  };
  const Outputs alone = run(1);
  const Outputs together = run(2);
  for (const std::size_t i : {0, 1}) {
    std::vector<float> expected = values_of(together[i]);
    expected.resize(expected.size() / 2);
    CHECK(relative_error(values_of(alone[i]), expected) < 1e-5);
  }
}

TEST_CASE("a convolution and a depthwise one give the same in bands as apart") {
  const auto [size, stride, dilation, fill] = GENERATE(table<int, int, int, float>(
      {{3, 1, 1, NAN}, {3, 2, 1, 0}, {5, 2, 1, NAN}, {3, 1, 2, 0}, {1, 3, 1, NAN}, {3, 1, 1, 2}}));
  // Bands of lines, and slices of channels.
  const auto [height, width, channels] = GENERATE(table<int, int, int>({{61, 83, 43}, {11, 9, 203}}));
  const bool projected = GENERATE(false, true);
  CAPTURE(size, stride, dilation, fill, channels, projected);
  const Lengths shape{2, height, width, 2};
  const auto predict = [&, size = size, stride = stride, dilation = dilation, fill = fill,
                        channels = channels](bool apart) {
    GraphBuilder graph;
    int x = graph.unary(schema::UnaryFunction::silu, graph.conv(graph.input(shape), {1, 1, 2, channels}));
    const int expanded = x;
    if (!std::isnan(fill))
      x = graph.add(schema::PadT{.before = {0, 7, 0, 0}, .after = {0, 1, 1, 0}, .value = fill}, {x});
    x = graph.add(with_window<schema::DepthwiseConvT>(stride, dilation, schema::Padding::same),
                  {x, graph.weights({size, size, channels, 1}), graph.weights({channels})});
    x = graph.unary(schema::UnaryFunction::tanh, x);
    graph.output(projected ? graph.conv(x, {1, 1, channels, 5}) : x);
    if (apart) graph.output(expanded);
    Predictor predictor(graph.model(), {.batch_size = 2, .profile = true});
    std::vector<float> values = values_of(predictor.run({{noise(shape), shape}})[0]);
    const bool joined = !apart && !(fill > 0);
    CHECK((operations_of(predictor).find("+DepthwiseConv") != std::string::npos) == joined);
    CHECK((operations_of(predictor).find("+Conv") != std::string::npos) == (joined && projected && channels == 43));
    return values;
  };
  CHECK(relative_error(predict(false), predict(true)) < 1e-6);
}

TEST_CASE("each convolution of a block that is made in parts adds the right residual") {
  const auto [side, channels] = GENERATE(table<int, int>({{47, 24}, {13, 130}}));
  const int position = GENERATE(0, 1, 2);
  CAPTURE(side, position);
  const Lengths shape{2, side, side, channels};
  const auto predict = [&, channels = channels](bool apart) {
    GraphBuilder graph;
    const int input = graph.input(shape);
    std::vector<int> values{input};
    for (int i = 0; i < 3; ++i) {
      int x = values.back();
      x = i != 1 ? graph.conv(x, {1, 1, channels, channels})
                 : graph.add(with_window<schema::DepthwiseConvT>(1, 1, schema::Padding::same),
                             {x, graph.weights({3, 3, channels, 1})});
      values.push_back(i == position ? graph.binary(schema::BinaryFunction::add, x, input) : x);
    }
    for (int i = 3; i >= (apart ? 1 : 3); --i) graph.output(values[i]);
    return values_of(Predictor(graph.model(), {.batch_size = 2}).run({{noise(shape), shape}})[0]);
  };
  CHECK(relative_error(predict(false), predict(true)) < 1e-6);
}

TEST_CASE("every order of four axes puts each element in its place") {
  const Lengths shape = GENERATE(Lengths{3, 70, 19, 33}, Lengths{150, 2, 5, 3}, Lengths{9001, 2, 3, 2});
  const std::vector<float> values = noise(shape);
  const Lengths strides = {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1};
  schema::TransposeT transpose;
  transpose.order = {0, 1, 2, 3};
  while (std::next_permutation(transpose.order.begin(), transpose.order.end())) {
    std::vector<float> expected;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      std::int64_t source = 0, rest = i;
      for (auto axis = transpose.order.rbegin(); axis != transpose.order.rend(); rest /= shape[*axis++]) {
        source += rest % shape[*axis] * strides[*axis];
      }
      expected.push_back(values[source]);
    }
    GraphBuilder graph;
    graph.output(graph.add(transpose, {graph.input(shape)}));
    Predictor predictor(graph.model());
    CAPTURE(transpose.order);
    // The second run takes more threads.
    for (int run = 0; run < 2; ++run)
      CHECK(relative_error(values_of(predictor.run({{values, shape}})[0]), expected) == 0);
  }
}

TEST_CASE("many short rows are reduced as each is alone") {
  using Function = schema::ReduceFunction;
  const Function function = GENERATE(Function::mean, Function::minimum, Function::product, Function::argmax);
  const std::int64_t length = GENERATE(2, 15);
  const Lengths shape = {1, 600, length};
  const std::vector<float> values = noise(shape);
  std::vector<float> expected;
  for (auto row = values.begin(); row != values.end(); row += length) {
    const auto end = row + length;
    if (function == Function::mean) expected.push_back(std::accumulate(row, end, 0.0) / length);
    if (function == Function::minimum) expected.push_back(*std::min_element(row, end));
    if (function == Function::product) expected.push_back(std::accumulate(row, end, 1.0, std::multiplies()));
    if (function == Function::argmax) expected.push_back(std::max_element(row, end) - row);
  }
  GraphBuilder graph;
  const int y = graph.add(schema::ReduceT{.function = function, .axes = {2}}, {graph.input(shape)});
  graph.output(graph.add(schema::CastT{}, {y}));
  CHECK(relative_error(values_of(Predictor(graph.model()).run({{values, shape}})[0]), expected) < 1e-6);
}

TEST_CASE("the mean of a short row of equal values is exact") {
  const std::vector<float> means = noise({300}, 100);
  std::vector<float> rows;
  for (const float mean : means) rows.insert(rows.end(), 13, mean);
  GraphBuilder graph;
  graph.output(
      graph.add(schema::ReduceT{.function = schema::ReduceFunction::mean, .axes = {1}}, {graph.input({-1, 13})}));
  CHECK(values_of(Predictor(graph.model()).run({{rows, {300, 13}}})[0]) == means);
}

TEST_CASE("of equal extremes the first wins, and a NaN never wins over a number") {
  const auto function = GENERATE(schema::ReduceFunction::argmax, schema::ReduceFunction::argmin);
  const std::vector<float> rows = {NAN, 1, 2, NAN, NAN, NAN, 1, NAN, 1, 2, 1, 1, NAN, -INFINITY, NAN};
  GraphBuilder graph;
  graph.output(graph.add(schema::ReduceT{.function = function, .axes = {1}}, {graph.input({5, 3})}), DType::i32);
  CHECK(values_of<std::int32_t>(Predictor(graph.model()).run({{rows, {5, 3}}})[0]) ==
        (function == schema::ReduceFunction::argmax ? std::vector{2, 0, 0, 0, 1} : std::vector{1, 0, 0, 1, 1}));
}

TEST_CASE("a large pooling window gives the maximum or the mean of the cells that it covers") {
  const bool maximum = GENERATE(false, true);
  const int stride = GENERATE(1, 2);
  constexpr int kHeight = 13, kWidth = 9, kChannels = 3;
  const Lengths shape = {2, kHeight, kWidth, kChannels};
  const std::vector<float> values = noise(shape);
  std::vector<float> expected;
  for (int line = 0; line < 2 * kHeight; ++line) {
    for (int cell = 0; line % kHeight % stride == 0 && cell < kWidth * kChannels; ++cell) {
      if (cell / kChannels % stride != 0) continue;
      std::vector<float> covered;
      for (int i = 0; i < kHeight * kWidth; ++i) {
        if (std::abs(i / kWidth - line % kHeight) > 5 || std::abs(i % kWidth - cell / kChannels) > 2) continue;
        covered.push_back(values[(line / kHeight * kHeight * kWidth + i) * kChannels + cell % kChannels]);
      }
      expected.push_back(maximum ? *std::max_element(covered.begin(), covered.end())
                                 : std::accumulate(covered.begin(), covered.end(), 0.0F) / std::ssize(covered));
    }
  }
  GraphBuilder graph;
  auto pool = with_window<schema::PoolT>(stride, 1, schema::Padding::same);
  pool.function = maximum ? schema::PoolFunction::maximum : schema::PoolFunction::average;
  pool.size = {11, 5};
  graph.output(graph.add(std::move(pool), {graph.input(shape)}));
  Predictor predictor(graph.model(), {.batch_size = 2, .profile = true});
  CHECK(relative_error(values_of(predictor.run({{values, shape}})[0]), expected) < 2e-6);
  CHECK(operations_of(predictor) == "Pool Pool ");
}

TEST_CASE("Winograd's method gives a whole layer what the plain method gives") {
  const schema::Padding padding = GENERATE(schema::Padding::same, schema::Padding::listed);
  const Lengths shape{2, 9, 11, 33};
  const std::vector<float> kernel = noise({3, 3, 33, 40});
  const auto predict = [&](bool plain) {
    // With two more taps of zero and a cell more of padding on each side, the layer is the same but has width 5.
    std::vector<float> taps;
    for (auto row = kernel.begin(); row != kernel.end(); row += 3 * 33 * 40) {
      if (plain) taps.resize(taps.size() + 33 * 40);
      taps.insert(taps.end(), row, row + 3 * 33 * 40);
      if (plain) taps.resize(taps.size() + 33 * 40);
    }
    auto conv = with_window<schema::ConvT>(1, 1, padding);
    if (plain) conv.window->before = conv.window->after = {0, 1};
    GraphBuilder graph;
    const int x = graph.input(shape);
    graph.output(
        graph.add(std::move(conv), {x, graph.constant({3, plain ? 5 : 3, 33, 40}, taps), graph.weights({40})}));
    Predictor predictor(graph.model(), {.profile = true});
    std::vector<float> values = values_of(predictor.run({{noise(shape), shape}})[0]);
    CHECK((operations_of(predictor).find("Winograd") == std::string::npos) == plain);
    return values;
  };
  CHECK(relative_error(predict(false), predict(true)) < 1e-5);
}

TEST_CASE("a transposed convolution without strides gives by Winograd's method what the plain method gives") {
  const auto [height, dilation] = GENERATE(table<int, int>({{3, 1}, {2, 1}, {3, 2}}));
  // The last cuts more than the kernel overhangs, which no convolution's padding can do.
  const auto [before, after] = GENERATE(table<int, int>({{0, 0}, {1, 1}, {1, -2}, {-1, 3}, {5, 0}}));
  CAPTURE(height, dilation, before, after);
  constexpr std::int64_t kLine = 3 * 33 * 50;
  const Lengths shape{2, 29, 15, 50};
  const std::vector<float> kernel = noise({height, kLine});
  const auto predict = [&, height = height, dilation = dilation, before = before, after = after](bool plain) {
    // With one more tap of zero, and one more cell cut, the layer is the same but has width 4.
    std::vector<float> taps;
    for (auto line = kernel.begin(); line != kernel.end(); line += kLine) {
      taps.insert(taps.end(), line, line + kLine);
      if (plain) taps.resize(taps.size() + kLine / 3);
    }
    schema::ConvTransposeT conv;
    conv.window = std::make_unique<schema::WindowT>(
        schema::WindowT{.dilations = {dilation, 1}, .before = {before, before}, .after = {after, after + plain}});
    GraphBuilder graph;
    const int x = graph.input(shape);
    graph.output(
        graph.add(std::move(conv), {x, graph.constant({height, plain ? 4 : 3, 33, 50}, taps), graph.weights({33})}));
    Predictor predictor(graph.model(), {.batch_size = 2, .profile = true});
    std::vector<float> values = values_of(predictor.run({{noise(shape), shape}})[0]);
    CHECK((operations_of(predictor).find("Winograd") == std::string::npos) == (plain || before == 5));
    return values;
  };
  CHECK(relative_error(predict(false), predict(true)) < 1e-5);
}

}  // namespace
}  // namespace weightmap::test
