#include <weightmap/graph.h>

#include "tests/runtime/operations/reference.h"

namespace weightmap::test {
namespace {

TEST_CASE("a slot of state lasts until reset, and through a failed run") {
  GraphBuilder graph;
  const int x = graph.input({-1});
  const int total = graph.add(schema::ReadStateT{.slot = 7}, {graph.unary(schema::UnaryFunction::fill, x, 10)});
  const int count = graph.add(schema::ReadStateT{.slot = 2}, {graph.constant({}, Ints{-1})});
  graph.add(schema::WriteStateT{.slot = 7}, {graph.binary(schema::BinaryFunction::add, total, x)});
  const int next = graph.binary(schema::BinaryFunction::add, count, graph.constant({}, Ints{1}));
  graph.output(total);
  graph.output(graph.add(schema::WriteStateT{.slot = 2}, {next}), DType::i32);
  graph.output(graph.add(schema::CastT{.to_int = true}, {x}), DType::i32);
  CHECK(describe_graph(graph.model()).stateful);

  Predictor predictor(graph.model(), {.batch_size = 1});
  CHECK(values_of(predictor.run({{Floats{1, 2}, {2}}})[0]) == Floats{10, 10});
  CHECK_THROWS_WITH(predictor.run({{Floats{1e30F, 2}, {2}}}), mentions("not a 32-bit integer"));
  CHECK_THROWS_WITH(predictor.run({{Floats{1}, {1}}}), mentions("state of shape (2,), but these inputs need (1,)"));
  const Outputs second = predictor.run({{Floats{3, 4}, {2}}});
  CHECK(values_of(second[0]) == Floats{11, 12});
  CHECK(values_of<std::int32_t>(second[1]) == Ints{1});
  predictor.reset();
  const Outputs afresh = predictor.run({{Floats{5}, {1}}});
  CHECK(values_of(afresh[0]) == Floats{10});
  CHECK(values_of<std::int32_t>(afresh[1]) == Ints{0});
}

TEST_CASE("a graph that writes a slot is not streamed, and must keep the slot's shape") {
  GraphBuilder graph;
  const int x = graph.input({-1, -1, 2});
  const int state = graph.add(schema::ReadStateT{}, {graph.weights({3})});
  const bool fits = GENERATE(true, false);
  graph.add(schema::WriteStateT{}, {fits ? state : x});
  graph.output(graph.lstm(x, 2, 2));
  CHECK_THROWS_WITH(Predictor(graph.model(), {.streaming = fits}).run({{Floats(2), {1, 1, 2}}}),
                    mentions(fits ? "(WriteState) needs the whole sequence" : "the next state must have shape (3,)"));
}

}  // namespace
}  // namespace weightmap::test
