#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

constexpr std::int64_t kSteps = 12;
constexpr std::int64_t kFeatures = 3;

std::vector<float> feed_in_chunks(Predictor& predictor, const std::vector<float>& x, const Lengths& chunks) {
  std::vector<float> result;
  std::span<const float> rest = x;
  for (const std::int64_t steps : chunks) {
    const std::vector<float> part =
        values_of(predictor.run({{rest.first(steps * kFeatures), {1, steps, kFeatures}}})[0]);
    result.insert(result.end(), part.begin(), part.end());
    rest = rest.subspan(steps * kFeatures);
  }
  return result;
}

int padded(GraphBuilder& graph, int x, int steps) {
  return graph.add(schema::PadT{.before = {0, steps, 0}, .after = {0, 0, 0}}, {x});
}

TEST_CASE("a stream in chunks gives what the whole gives, also across masked steps") {
  GraphBuilder graph;
  const int x = graph.input({-1, kSteps, kFeatures});
  const int mask = graph.add(schema::ReduceT{.function = schema::ReduceFunction::maximum, .axes = {-1}},
                             {graph.unary(schema::UnaryFunction::abs, x)});
  const int first = graph.lstm(graph.conv(graph.dense(x, kFeatures, 6), {1, 6, 5}), 5, 7, nullptr, mask);
  graph.output(graph.add(schema::SoftmaxT{}, {graph.lstm(first, 7, 4)}));
  const Model model = graph.model();
  std::vector<float> input = noise({kSteps, kFeatures});
  std::fill_n(input.begin() + 5 * kFeatures, 2 * kFeatures, 0.0F);

  Predictor plain(model);
  const std::vector<float> whole = feed_in_chunks(plain, input, {kSteps});
  CHECK(feed_in_chunks(plain, input, {kSteps}) == whole);
  Predictor stream(model, {.streaming = true});
  CHECK(relative_error(feed_in_chunks(stream, input, {5, 1, 6}), whole) < 1e-6);
  CHECK(relative_error(feed_in_chunks(stream, input, {kSteps}), whole) > 1e-3);
  stream.reset();
  CHECK(relative_error(feed_in_chunks(stream, input, {kSteps}), whole) < 1e-6);
}

TEST_CASE("a stateful model keeps its state until reset, and through a failed run") {
  GraphBuilder graph;
  const int x = graph.input({-1, -1, kFeatures});
  graph.output(graph.lstm(x, kFeatures, 4, [](schema::RecurrentT& lstm) { lstm.stateful = true; }));
  graph.output(graph.add(schema::CastT{.to_int = true}, {x}), DType::i32);
  Predictor predictor(graph.model());
  const std::vector<float> input = noise({kSteps, kFeatures});
  const std::vector<float> whole = feed_in_chunks(predictor, input, {kSteps});
  predictor.reset();
  std::vector<float> parts = feed_in_chunks(predictor, input, {4});
  CHECK_THROWS_WITH(feed_in_chunks(predictor, {1, 2, 1e30F}, {1}), mentions("not a 32-bit integer"));
  CHECK_THROWS_WITH(predictor.run({{input, {2, 6, kFeatures}}}),
                    mentions("reset the predictor to change the batch size"));
  for (const float value : feed_in_chunks(predictor, {input.begin() + 4 * kFeatures, input.end()}, {8}))
    parts.push_back(value);
  CHECK(relative_error(parts, whole) < 1e-6);
}

TEST_CASE("causal convolutions stream by their history, which a failed run leaves as it was") {
  GraphBuilder graph;
  graph.graph.version = 1;
  const int x = graph.input({-1, kSteps, kFeatures});
  const int first = graph.causal_conv(x, {3, kFeatures, 4}, 2);
  const int gated = graph.binary(schema::BinaryFunction::multiply, first, graph.causal_conv(x, {2, kFeatures, 4}, 4));
  graph.output(graph.conv(padded(graph, gated, 2), {3, 4, 2}, schema::Padding::listed));
  graph.output(graph.add(schema::CastT{.to_int = true}, {x}), DType::i32);
  const std::vector<float> input = noise({kSteps, kFeatures});
  Predictor plain(graph.model());
  const std::vector<float> whole = feed_in_chunks(plain, input, {kSteps});

  Predictor stream(graph.model(), {.streaming = true});
  CHECK(relative_error(feed_in_chunks(stream, input, Lengths(kSteps, 1)), whole) < 1e-6);
  // The first two convolutions share their four steps.
  CHECK(stream.take_state().size_bytes() == (4 * kFeatures + 2 * 4) * sizeof(float));
  std::vector<float> parts = feed_in_chunks(stream, input, {1, 3});
  CHECK_THROWS_WITH(feed_in_chunks(stream, {1, 2, 1e30F}, {1}), mentions("not a 32-bit integer"));
  CHECK_THROWS_WITH(stream.run({{input, {2, 6, kFeatures}}}), mentions("reset the predictor"));
  for (const float value : feed_in_chunks(stream, {input.begin() + 4 * kFeatures, input.end()}, {7, 1}))
    parts.push_back(value);
  CHECK(relative_error(parts, whole) < 1e-6);
  CHECK_THROWS_WITH(Predictor(graph.model(), {.streaming = true, .max_scratch_bytes = 50}),
                    mentions("bytes of history"));
}

TEST_CASE("a stream with strides takes chunks of whole strides") {
  GraphBuilder graph;
  const int halved = graph.causal_conv(graph.input({-1, -1, kFeatures}), {3, kFeatures, 4}, 1, 2);
  graph.output(graph.causal_conv(halved, {2, 4, 2}, 1, 3));
  const std::vector<float> input = noise({18, kFeatures});
  Predictor plain(graph.model());
  Predictor stream(graph.model(), {.streaming = true});
  CHECK_THROWS_WITH(feed_in_chunks(stream, input, {4}), mentions("a multiple of 6 steps, but input 'input_0' has 4"));
  CHECK_THROWS_MATCHES(feed_in_chunks(stream, input, {4}), Error, Catch::Predicate<Error>([](const Error& error) {
                         return error.code() == ErrorCode::unsupported && error.fault() == Fault::input;
                       }));
  CHECK(relative_error(feed_in_chunks(stream, input, {6, 12}), feed_in_chunks(plain, input, {18})) < 1e-6);
}

TEST_CASE("a stream is traced again for another batch size") {
  GraphBuilder graph;
  const int x = graph.input({-1, -1, kFeatures});
  const int joined = graph.add(schema::ReshapeT{.shape = {{1, -1, 0}, {-1, -1, 0}, {kFeatures, -1, 0}}}, {x});
  graph.output(graph.lstm(joined, kFeatures, 2));
  Predictor stream(graph.model(), {.streaming = true});
  CHECK_THROWS_WITH(stream.run({{noise({2, 2, kFeatures}), {2, 2, kFeatures}}}), mentions("cannot stream"));
}

TEST_CASE("a stream blames an input of a wrong shape, not the length of the sequence") {
  GraphBuilder graph;
  graph.output(graph.lstm(graph.input({-1, kSteps, kFeatures}), kFeatures, 4));
  graph.output(graph.dense(graph.input({-1, -1}), 2, 2));
  Predictor stream(graph.model(), {.streaming = true});
  const std::vector<float> three(3);
  CHECK_THROWS_WITH(stream.run({{three, {1, 1, kFeatures}}, {three, {1, 3}}}),
                    mentions("it takes 2 features, but gets 3") && !mentions("one length only"));
  CHECK(stream.run({{three, {1, 1, kFeatures}}, {std::span(three).first(2), {1, 2}}}).size() == 2);
}

TEST_CASE("streaming is refused where chunks would give another result") {
  using Build = int (*)(GraphBuilder&, int);
  const std::vector<std::pair<Build, std::string>> cases = {
      {[](GraphBuilder& g, int x) { return g.lstm(x, 3, 3, [](schema::RecurrentT& r) { r.backward = true; }); },
       "runs backward"},
      {[](GraphBuilder& g, int x) { return g.add(schema::ReduceT{.axes = {1}}, {g.lstm(x, 3, 3)}); },
       "'layer_1' (Reduce) needs the whole"},
      {[](GraphBuilder& g, int x) {
         return g.lstm(g.conv(x, {3, 3, 3}), 3, 3);
       },
       "(Conv) needs the whole"},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::MatMulT{.transpose_b = true}, {g.lstm(x, 3, 3), x});
       },
       "(MatMul)"},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::SliceT{.intervals = {{0, INT64_MAX, 1}, {0, 5000, 1}, {0, 3, 1}}}, {g.lstm(x, 3, 3)});
       },
       "(Slice)"},
      {[](GraphBuilder& g, int x) {
         const int last = g.lstm(x, 3, 3, [](schema::RecurrentT& r) { r.return_sequences = false; });
         return g.binary(schema::BinaryFunction::add, x, last);
       },
       "(add)"},
      {[](GraphBuilder& g, int x) {
         return g.binary(schema::BinaryFunction::add, g.lstm(x, 3, 3), g.weights({kSteps, 3}));
       },
       "one length only"},
      {[](GraphBuilder& g, int x) { return g.dense(x, 3, 3); }, "no input feeds an RNN or a causal convolution"},
      {[](GraphBuilder& g, int x) {
         return g.conv(g.causal_conv(x, {2, 3, 3}), {3, 3, 3});
       },
       "its padding is not causal"},
      {[](GraphBuilder& g, int x) {
         return g.conv(padded(g, x, 1), {3, 3, 3}, schema::Padding::listed);
       },
       "its window spans 3 steps, and lacks causal padding"},
      {[](GraphBuilder& g, int x) {
         return g.conv(padded(g, x, 3), {3, 3, 3}, schema::Padding::listed);
       },
       "padding makes its output longer"},
      {[](GraphBuilder& g, int x) { return g.lstm(padded(g, x, 1), 3, 3); }, "(Recurrent) needs the whole"},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::PadT{.before = {0, 0, 1}, .after = {0, 0, 0}}, {x});
       },
       "not along axis 1"},
  };
  for (const auto& [build, message] : cases) {
    GraphBuilder graph;
    graph.output(build(graph, graph.input({-1, kSteps, kFeatures})));
    CHECK_THROWS_WITH(Predictor(graph.model(), {.streaming = true}), mentions("cannot stream") && mentions(message));
  }
}

}  // namespace
}  // namespace weightmap::test
