// The pieces of a batch that run side by side, each on a thread of its own.
#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

constexpr std::int64_t kExamples = 203;
constexpr std::int64_t kLength = 40;
constexpr std::int64_t kWords = 50;

Model embedding_model() {
  GraphBuilder graph;
  const int ids = graph.input({-1, kLength}, DType::i32);
  const int words = graph.add(schema::GatherT{}, {graph.weights({kWords, 32}), ids});
  graph.output(graph.dense(graph.dense(words, 32, 64), 64, 3));
  graph.output(ids, DType::i64);
  return graph.model();
}

// Of another type than the port's, so that each piece converts its own.
std::vector<double> some_ids() {
  std::vector<double> ids(kExamples * kLength);
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<double>(i * i % kWords);
  return ids;
}

TEST_CASE("pieces on several threads give what they give on one") {
  const Model model = embedding_model();
  const std::vector<double> ids = some_ids();
  const Outputs expected = Predictor(model, {.threads = 1, .batch_size = 8}).run({{ids, {kExamples, kLength}}});
  Predictor predictor(model, {.threads = 2, .batch_size = 8});
  for (int run = 0; run < 3; ++run) {
    const Outputs found = predictor.run({{ids, {kExamples, kLength}}});
    CHECK(relative_error(values_of(found[0]), values_of(expected[0])) < 1e-6);
    CHECK(values_of<std::int64_t>(found[1]) == std::vector<std::int64_t>(ids.begin(), ids.end()));
  }
}

TEST_CASE("of several pieces that fail, the first one's error is reported") {
  Predictor predictor(embedding_model(), {.threads = 2, .batch_size = 8});
  std::vector<double> ids = some_ids();
  predictor.run({{ids, {kExamples, kLength}}});
  for (std::size_t i = 90 * kLength; i < ids.size(); ++i) ids[i] = i == 90 * kLength ? 777 : 888;
  CHECK_THROWS_WITH(predictor.run({{ids, {kExamples, kLength}}}), mentions("777"));
}

}  // namespace
}  // namespace weightmap::test
