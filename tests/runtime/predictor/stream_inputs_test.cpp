// A stream's second input, which may be a sequence too, or come whole with every chunk.
#include "tests/support/errors.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

int last_of_lstm(GraphBuilder& graph, int x) {
  return graph.lstm(x, 2, 2, [](schema::RecurrentT& lstm) { lstm.return_sequences = false; });
}

int mean_of_steps(GraphBuilder& graph, int x) {
  return graph.add(schema::ReduceT{.function = schema::ReduceFunction::mean, .axes = {1}}, {x});
}

// Dense(concat(LSTM(a), summary(b)))
Model two_towers(std::int64_t a_length, const Lengths& b_shape, int (*summary)(GraphBuilder&, int)) {
  GraphBuilder graph;
  const int a = last_of_lstm(graph, graph.input({-1, a_length, 2}));
  const int b = summary(graph, graph.input(b_shape));
  graph.output(graph.dense(graph.add(schema::ConcatT{.axis = 1}, {a, b}), 4, 3));
  return graph.model();
}

int pooled_convolution(GraphBuilder& graph, int x) { return mean_of_steps(graph, graph.causal_conv(x, {3, 2, 2})); }

struct TwoSequences {
  std::vector<float> values = noise({2, 8, 2});

  [[nodiscard]] ArrayView steps(std::int64_t input, std::int64_t first, std::int64_t count) const {
    return {std::span(values).subspan(16 * input + 2 * first, 2 * count), {1, count, 2}};
  }
};

TEST_CASE("a second sequence that is pooled after a causal convolution is not streamed") {
  check_fails(
      [] {
        return Predictor(two_towers(-1, {-1, -1, 2}, pooled_convolution), {.streaming = true});
      },
      ErrorCode::unsupported, "(Reduce) needs the whole sequence");
}

TEST_CASE_METHOD(TwoSequences, "an input that looks like a sequence but is needed whole must stay the same") {
  const Model model =
      GENERATE(two_towers(-1, {-1, -1, 2}, mean_of_steps), two_towers(4, {-1, 4, 2}, pooled_convolution));
  Predictor stream(model, {.streaming = true});
  stream.run({steps(0, 0, 1), steps(1, 0, 4)});
  check_fails(
      [&] {
        return stream.run({steps(0, 1, 3), steps(1, 4, 4)});
      },
      ErrorCode::unsupported, "needs all of input 'input_1' at once");
  CHECK(relative_error(values_of(stream.run({steps(0, 1, 3), steps(1, 0, 4)})[0]),
                       values_of(Predictor(model).run({steps(0, 0, 4), steps(1, 0, 4)})[0])) < 1e-6);
  stream.reset();
  CHECK_NOTHROW(stream.run({steps(0, 0, 1), steps(1, 4, 4)}));
}

TEST_CASE_METHOD(TwoSequences, "an input of features may change from chunk to chunk") {
  const Model model = two_towers(2, {-1, 2}, [](GraphBuilder& graph, int x) { return graph.dense(x, 2, 2); });
  const ArrayView features(std::span<const float>(values).last(2), {1, 2});
  Predictor stream(model, {.streaming = true});
  stream.run({steps(0, 0, 1), {std::span(values).first(2), {1, 2}}});
  CHECK(relative_error(values_of(stream.run({steps(0, 1, 1), features})[0]),
                       values_of(Predictor(model).run({steps(0, 0, 2), features})[0])) < 1e-6);
}

TEST_CASE_METHOD(TwoSequences, "a second sequence keeps its history, though it feeds no RNN") {
  const Model model = two_towers(-1, {-1, -1, 2}, [](GraphBuilder& graph, int x) {
    const schema::SliceT last{.intervals = {{0, INT64_MAX, 1}, {-1, INT64_MAX, 1}, {0, INT64_MAX, 1}}};
    return mean_of_steps(graph, graph.add(last, {graph.causal_conv(x, {3, 2, 2})}));
  });
  Predictor stream(model, {.streaming = true});
  stream.run({steps(0, 0, 7), steps(1, 0, 7)});
  CHECK(relative_error(values_of(stream.run({steps(0, 7, 1), steps(1, 7, 1)})[0]),
                       values_of(Predictor(model).run({steps(0, 0, 8), steps(1, 0, 8)})[0])) < 1e-6);
}

TEST_CASE_METHOD(TwoSequences, "a condition that is added to every step is no sequence") {
  const std::int64_t declared = GENERATE(-1, 8);
  const bool recurrent = GENERATE(false, true);
  GraphBuilder graph;
  const int x = graph.input({-1, declared, 2});
  // Its own causal convolution runs along its two features, and must keep no history.
  const int column = graph.add(schema::ReshapeT{.shape = {{1, 0, 0}, {2, -1, 0}, {1, -1, 0}}}, {graph.input({-1, 2})});
  const int row = graph.add(schema::TransposeT{.order = {0, 2, 1}}, {graph.causal_conv(column, {2, 1, 1})});
  const int sum = graph.binary(schema::BinaryFunction::add, x, row);
  graph.output(recurrent ? graph.lstm(sum, 2, 2) : graph.causal_conv(sum, {3, 2, 2}));
  const ArrayView condition(std::span<const float>(values).last(2), {1, 2});
  const std::vector<float> whole = values_of(Predictor(graph.model()).run({steps(0, 0, 8), condition})[0]);
  Predictor stream(graph.model(), {.streaming = true});
  stream.run({steps(0, 0, 5), condition});
  CHECK(relative_error(values_of(stream.run({steps(0, 5, 3), condition})[0]), {whole.begin() + 10, whole.end()}) <
        1e-6);
}

}  // namespace
}  // namespace weightmap::test
