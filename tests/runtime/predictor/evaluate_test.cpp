#include "runtime/src/predictor/evaluate.h"

#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

TEST_CASE("a graph is evaluated without a model, and each output keeps its type") {
  GraphBuilder graph;
  const int count = graph.input({}, DType::i64);
  const int x = graph.input({});
  graph.output(graph.binary(schema::BinaryFunction::multiply, count, count), DType::i64);
  graph.output(graph.binary(schema::BinaryFunction::less, x, graph.add(schema::CastT{}, {count})), DType::boolean);
  const std::vector<std::uint8_t> serialised = graph.serialised();
  const std::vector<float> values = {1, 4};
  const auto evaluate = [&](const auto& first) {
    return executor::evaluate(serialised, std::array{ArrayView(first, Lengths{}), ArrayView(values, {2, 1})});
  };
  const std::vector<executor::Array> outputs = evaluate(std::vector{3});
  CHECK(values_of<std::int32_t>(outputs[0].view()) == std::vector{9});
  CHECK(outputs[0].shape.empty());
  CHECK(values_of(outputs[1].view()) == std::vector<float>{1, 0});
  CHECK(outputs[1].shape == Lengths{2, 1});
  CHECK_THROWS_WITH(evaluate(std::vector{1 << 20}), mentions("does not fit in 32 bits"));
  CHECK_THROWS_WITH(evaluate(std::vector{3.0F}), mentions("expected int32, found float32"));
}

}  // namespace
}  // namespace weightmap::test
