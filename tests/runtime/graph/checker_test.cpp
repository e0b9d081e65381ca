#include <weightmap/graph.h>

#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

using schema::UnaryFunction;

TEST_CASE("a damaged or newer graph stops predicting, but not access to tensors") {
  using Edit = void (*)(schema::GraphT&);
  const std::vector<std::pair<Edit, std::string>> cases = {
      {[](schema::GraphT& g) { g.version = 99; }, "a newer weightmap is needed"},
      {[](schema::GraphT& g) { g.operations[1]->kind.AsUnary()->function = UnaryFunction{200}; },
       "a newer weightmap is needed"},
      {[](schema::GraphT& g) { g.value_count = 1U << 31; }, "too many values"},
      {[](schema::GraphT& g) { g.operations[0]->inputs[0] = g.operations[1]->outputs[0]; },
       "used before it is defined"},
      {[](schema::GraphT& g) { g.operations[0]->inputs[1] = -1; }, "used before it is defined"},
      {[](schema::GraphT& g) { g.operations[1]->outputs[0] = 0; }, "defined twice"},
      {[](schema::GraphT& g) { g.operations[0]->inputs.resize(1); }, "wrong number of inputs"},
      {[](schema::GraphT& g) { g.operations[0]->kind.Reset(); }, "has no kind"},
      {[](schema::GraphT& g) {
         g.constants[0] = {g.constants[0].value(), 77};
       },
       "names no tensor"},
      {[](schema::GraphT& g) { g.inputs[0]->shape.resize(9, 1); }, "too many axes"},
      {[](schema::GraphT& g) { std::swap(g.operations[0]->inputs[1], g.operations[0]->inputs[2]); },
       "the kernel must have 2 axes"},
  };
  for (const auto& [edit, message] : cases) {
    GraphBuilder graph;
    graph.output(graph.unary(UnaryFunction::tanh, graph.dense(graph.input({-1, 2}), 2, 3)));
    edit(graph.graph);
    const Model model = graph.model();
    CHECK(model.tensors().size() == 2);
    CHECK_THROWS_WITH(Predictor(model).run({{std::vector<float>(2), {1, 2}}}), mentions(message));
  }
}

TEST_CASE("a model without a graph repeats the reason") {
  ContainerBuilder container;
  container.no_graph_reason = "layer 'f' is a Lambda";
  CHECK_THROWS_WITH(Predictor(container.model()), mentions("no graph: layer 'f' is a Lambda"));
  CHECK_THROWS_WITH(describe_graph(container.model()), mentions("no graph"));
}

}  // namespace
}  // namespace weightmap::test
