// Building one formula with and without the passes that save time, and checking that both compute the same.
#pragma once

#include <cmath>
#include <functional>
#include <random>

#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"
#include "runtime/src/operations/independence.h"
#include "runtime/src/operations/operations.h"
#include "tests/converter/graph/sketch.h"
#include "tests/support/catch.h"

namespace weightmap::converter::lowering {

/// From -1 to 1, the same for the same arguments on every platform.
inline std::vector<double> seeded_numbers(const Shape& shape, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<double> numbers(element_count(shape));
  for (double& number : numbers) number = static_cast<double>(engine() % 2001) / 1000 - 1;
  return numbers;
}

/// A constant in the graph of `x`.
inline Value weight(const Value& x, const Shape& shape, unsigned seed = 1) {
  return x.graph->literal(seeded_numbers(shape, seed), shape);
}
inline Value number(const Value& x, double element) { return x.graph->scalar(element); }
/// Of one cell, so that no step for padding shows.
inline Value convolved(const Value& x, std::int64_t filters, unsigned seed = 1) {
  const std::size_t axes = x.shape.size() - 2;
  const Value kernel = weight(x, joined(Shape(axes, 1), {x.length(-1), filters}), seed);
  return conv(x, kernel, {}, {Integers(axes, 1), Integers(axes, 1), Integers(axes, 1), true, {}, {}}, 1);
}

class Rewritten {
 public:
  using Formula = std::function<Value(const Value&)>;

  /// The input has `shape`, of which the first `open_axes` lengths are not declared, and elements within 4 of `centre`.
  Rewritten(const Shape& shape, const Formula& formula, int open_axes = 1, double centre = 0) {
    Shape declared = shape;
    std::fill_n(declared.begin(), open_axes, kUnknown);
    std::vector<float> input;
    for (const double element : seeded_numbers(shape, 99)) input.push_back(static_cast<float>(centre + 4 * element));
    before = run(Rewrites::none, declared, formula, shape, input);
    after = run(Rewrites::all, declared, formula, shape, input);
    INFO("before:\n" << before.text << "after:\n" << after.text);
    REQUIRE(after.shape == before.shape);
    CHECK(after.version <= before.version);
    CHECK(after.splits >= before.splits);
    CHECK(after.streams >= before.streams);
    CHECK(difference() <= 1e-5);
  }

  /// What a run does, such as "Dense+gelu LayerNorm".
  [[nodiscard]] const std::string& steps() const { return after.steps; }
  [[nodiscard]] bool has(const std::string& text) const { return after.text.find(text) != std::string::npos; }
  [[nodiscard]] bool unchanged() const { return after.text == before.text; }

  /// The largest, as a share of the largest finite result or of 1. A NaN or an infinity must stay as it is.
  [[nodiscard]] double difference() const {
    double largest = 1;
    double worst = 0;
    for (std::size_t i = 0; i < before.results.size(); ++i) {
      const double expected = before.results[i];
      const double found = after.results[i];
      if (std::isfinite(expected) && std::isfinite(found)) {
        largest = std::max(largest, std::abs(expected));
        worst = std::max(worst, std::abs(found - expected));
      } else if (expected != found && !(std::isnan(expected) && std::isnan(found))) {
        return kInfinity;
      }
    }
    return worst / largest;
  }

  struct Outcome {
    std::string text;
    std::string steps;
    unsigned version = 0;
    bool splits = false;
    bool streams = false;
    Shape shape;
    std::vector<double> results;
  };
  Outcome before;
  Outcome after;

 private:
  static Outcome run(Rewrites rewrites, const Shape& declared, const Formula& formula, const Shape& shape,
                     const std::vector<float>& input) {
    test::Sketch sketch;
    sketch.graph.output("y", as_float(formula(sketch.graph.input("x", DType::f32, declared))));
    sketch.lowered = sketch.graph.finish(rewrites);
    Outcome outcome;
    outcome.text = sketch.text();
    outcome.version = sketch.version();
    INFO(outcome.text);

    const test::ScratchFolder folder;
    const Model model = sketch.open(folder);
    PredictOptions options;
    options.threads = 1;
    options.profile = true;
    Predictor predictor(model, options);
    const Outputs outputs = predictor.run({ArrayView(DType::f32, shape, std::as_bytes(std::span(input)))});
    outcome.shape.assign(outputs[0].shape().begin(), outputs[0].shape().end());
    const auto* results = reinterpret_cast<const float*>(outputs[0].bytes().data());
    outcome.results.assign(results, results + element_count(outcome.shape));
    for (const OperationTime& step : predictor.profile())
      outcome.steps += (outcome.steps.empty() ? "" : " ") + step.kind;

    const schema::Graph& graph = *schema::GetGraph(sketch.lowered.graph.data());
    const std::vector shapes{executor::Shape(std::span(shape))};
    const executor::Plan plan = executor::make_plan(&model, graph, shapes, false);
    outcome.splits = executor::examples_are_independent(graph, plan);
    outcome.streams = executor::reach_of_inputs(graph).front().recurrence &&
                      executor::trace_stream(graph, plan, {true}).obstacle.empty();
    return outcome;
  }
};

}  // namespace weightmap::converter::lowering
