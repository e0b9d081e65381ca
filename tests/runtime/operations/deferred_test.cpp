// The planner defers some values, and lets their readers do without them. Making such a value an output as well forces
// it into memory, and must change nothing.
#include <functional>

#include "tests/runtime/operations/reference.h"

namespace weightmap::test {
namespace {

using schema::BinaryFunction;

// `build` calls `keep` with each value that may be deferred. Returns the steps of the run that keeps none.
using Keep = std::function<int(int)>;
std::string check_deferred(const std::vector<Lengths>& shapes,
                           const std::function<int(GraphBuilder&, const Keep&)>& build) {
  std::string steps;
  const auto predict = [&](bool forced) {
    GraphBuilder graph;
    std::vector<Floats> data;
    std::vector<ArrayView> inputs;
    for (const Lengths& shape : shapes) {
      graph.input(shape);
      Floats& values = data.emplace_back(noise(shape));
      std::rotate(values.begin(), values.begin() + std::ssize(inputs) % std::ssize(values), values.end());
      inputs.emplace_back(values, shape);
    }
    std::vector<int> kept;
    graph.output(build(graph, [&](int value) { return kept.emplace_back(value); }));
    for (std::size_t i = 0; forced && i < kept.size(); ++i) graph.output(kept[i]);
    Predictor predictor(graph.model(), {.batch_size = 64, .profile = true});
    Floats first = values_of(predictor.run(inputs)[0]);
    CHECK(relative_error(values_of(predictor.run(inputs)[0]), first) < 1e-6);  // Later runs take more threads.
    steps.clear();
    for (const OperationTime& time : predictor.profile()) steps += time.kind + ' ';
    return first;
  };
  const Floats expected = predict(true);
  CHECK(relative_error(predict(false), expected) < 2e-6);
  return steps;
}

TEST_CASE("attention in bands gives what its operations give one by one") {
  const auto [queries, keys] = GENERATE(table<int, int>({{7, 5}, {211, 700}}));
  const std::string steps = check_deferred(
      {{2, 3, queries, 9}, {2, 1, keys, 9}, {2, 3, keys, 20}, {2, 1, 1, keys}, {queries, keys}, {3, queries, 1}},
      [queries = queries, keys = keys](GraphBuilder& graph, const Keep& keep) {
        int x = keep(graph.add(schema::MatMulT{.transpose_b = true}, {0, 1}));
        x = keep(graph.binary(BinaryFunction::subtract, 3, x));
        x = keep(graph.unary(schema::UnaryFunction::tanh, x));
        const int allowed = graph.binary(BinaryFunction::less, 4, graph.constant({}, Floats{0.5F}));
        x = keep(graph.add(schema::SelectT{}, {allowed, x, graph.constant({}, Floats{-1e9F})}));
        x = keep(graph.add(schema::ReshapeT{.shape = {{6, -1, 0}, {queries, -1, 0}, {keys, -1, 0}}}, {x}));
        x = keep(graph.add(schema::SoftmaxT{}, {x}));
        x = keep(graph.add(schema::ReshapeT{.shape = {{2, -1, 0}, {3, -1, 0}, {queries, -1, 0}, {keys, -1, 0}}}, {x}));
        x = keep(graph.binary(BinaryFunction::multiply, x, 5));
        return graph.add(schema::MatMulT{}, {x, 2});
      });
  CHECK(steps.find("Softmax+Reshape+multiply+MatMul") != std::string::npos);
}

TEST_CASE("scores that a product would need several times, or that are the result, are made whole") {
  for (const bool is_result : {true, false}) {
    const std::string steps =
        check_deferred({{1, 40, 6}, {1, 6, 33}, {3, 33, 4}}, [&](GraphBuilder& graph, const Keep& keep) {
          const int scores = graph.add(schema::SoftmaxT{}, {keep(graph.add(schema::MatMulT{}, {0, 1}))});
          return is_result ? scores : graph.add(schema::MatMulT{}, {keep(scores), 2});
        });
    CHECK(steps.starts_with("MatMul+Softmax "));
  }
}

TEST_CASE("attention needs no scratch memory for its scores") {
  const Lengths shape = {1, 2, 1500, 4};
  GraphBuilder graph;
  const int x = graph.input(shape);
  const int scores = graph.add(schema::SoftmaxT{}, {graph.add(schema::MatMulT{.transpose_b = true}, {x, x})});
  graph.output(graph.add(schema::MatMulT{}, {scores, x}));
  const Floats ones(2 * 1500 * 4, 1);
  CHECK(relative_error(values_of(Predictor(graph.model(), {.max_scratch_bytes = 100'000}).run({{ones, shape}})[0]),
                       ones) < 1e-4);
}

TEST_CASE("joined channels are read apart by a normalisation and by Winograd's method") {
  const bool with_residual = GENERATE(true, false);
  const std::string steps =
      check_deferred({{2, 7, 9, 8}, {2, 7, 9, 19}, {2, 7, 9, 35}}, [&](GraphBuilder& graph, const Keep& keep) {
        const int two = keep(graph.add(schema::ConcatT{.axis = -1}, {0, 1}));
        const int three = keep(graph.add(schema::ConcatT{.axis = 3}, {two, graph.conv(two, {3, 3, 27, 8})}));
        int y = graph.add(schema::ScaleShiftT{}, {three, graph.weights({35}), graph.weights({35}, 2)});
        if (with_residual) y = graph.binary(BinaryFunction::add, y, 2);
        return graph.unary(schema::UnaryFunction::silu, y);
      });
  CHECK(steps.find("Concat") == std::string::npos);
}

TEST_CASE("two small RNNs run side by side only if neither needs the other") {
  const Lengths shape = {2, 300, 5};
  const Floats x = noise(shape);
  const auto backward = [](schema::RecurrentT& lstm) { lstm.backward = true; };
  const auto predict = [&](int which, std::size_t steps) {
    GraphBuilder graph;
    const int input = graph.input(shape);
    const int first = graph.lstm(input, 5, 5);
    const int second = graph.lstm(which == 2 ? first : input, 5, 6, backward);
    if (which == 0) graph.output(first);
    graph.output(second);
    Predictor predictor(graph.model(), {.profile = true});
    predictor.run({{x, shape}});
    const Outputs outputs = predictor.run({{x, shape}});
    CHECK(predictor.profile().size() == steps);
    return values_of(outputs[outputs.size() - 1]);
  };
  CHECK(predict(0, 1) == predict(1, 1));
  predict(2, 2);
}

TEST_CASE("a convolution with one channel in each group gives what a full one with zeros elsewhere gives") {
  const Lengths shape = {2, 11, 5};
  const Floats taps = noise({3, 1, 10});
  const auto predict = [&](bool grouped) {
    Floats full(3 * 5 * 10);
    for (int i = 0; i < 30; ++i) full[(i / 10 * 5 + i % 10 / 2) * 10 + i % 10] = taps[i];
    GraphBuilder graph;
    const int x = graph.input(shape);
    schema::ConvT conv;
    conv.groups = grouped ? 5 : 1;
    conv.window = std::make_unique<schema::WindowT>(schema::WindowT{.padding = schema::Padding::same});
    const int kernel = grouped ? graph.constant({3, 1, 10}, taps) : graph.constant({3, 5, 10}, full);
    graph.output(graph.add(std::move(conv), {x, kernel, graph.weights({10})}));
    return values_of(Predictor(graph.model()).run({{noise(shape), shape}})[0]);
  };
  CHECK(relative_error(predict(true), predict(false)) < 1e-6);
}

TEST_CASE("a transposed convolution gives few filters what it gives them among many") {
  const Lengths shape = GENERATE(Lengths{2, 5, 7, 9}, Lengths{2, 37, 29, 9});  // One band, and several.
  const auto predict = [&](std::int64_t filters) {
    const Floats all = noise({3, 4, 5, 9});
    Floats kernel;
    for (auto tap = all.begin(); tap != all.end(); tap += 5 * 9) kernel.insert(kernel.end(), tap, tap + filters * 9);
    GraphBuilder graph;
    const int x = graph.input(shape);
    schema::ConvTransposeT conv;
    conv.window =
        std::make_unique<schema::WindowT>(schema::WindowT{.strides = {2, 3}, .before = {1, 2}, .after = {-1, 0}});
    const int y = graph.add(std::move(conv), {x, graph.constant({3, 4, filters, 9}, kernel)});
    graph.output(graph.add(schema::SliceT{.intervals = {{0, 99, 1}, {0, 99, 1}, {0, 99, 1}, {0, 3, 1}}}, {y}));
    return values_of(Predictor(graph.model()).run({{noise(shape), shape}})[0]);
  };
  CHECK(relative_error(predict(3), predict(5)) < 1e-6);
}

TEST_CASE("a transposed convolution whose taps do not overlap gives what one with a further tap of zero gives") {
  const Lengths shape = {2, 9, 5};
  const auto predict = [&](std::int64_t taps) {
    Floats kernel = noise({2, 19, 5});
    kernel.resize(taps * 19 * 5);
    GraphBuilder graph;
    const int x = graph.input(shape);
    schema::ConvTransposeT conv;
    conv.window = std::make_unique<schema::WindowT>(
        schema::WindowT{.strides = {2}, .before = {1}, .after = {static_cast<int>(taps) - 2}});
    const int y = graph.add(std::move(conv), {x, graph.constant({taps, 19, 5}, kernel), graph.weights({19})});
    graph.output(
        graph.unary(schema::UnaryFunction::tanh, graph.binary(BinaryFunction::add, y, graph.weights({2, 17, 19}))));
    return values_of(Predictor(graph.model()).run({{noise(shape), shape}})[0]);
  };
  CHECK(relative_error(predict(2), predict(3)) < 1e-6);
}

}  // namespace
}  // namespace weightmap::test
