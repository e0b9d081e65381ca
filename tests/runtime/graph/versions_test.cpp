#include <weightmap/graph.h>

#include "schema/operations.h"
#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

int batch_size_of(GraphBuilder& graph, int x) {
  return graph.add(schema::LengthsT{.terms = {{0, 0, schema::TermKind::axis}}, .elements = {0}}, {x});
}

std::uint32_t stamped_version(GraphBuilder& graph) {
  std::vector<std::uint8_t> serialised = graph.serialised();
  schema::stamp_lowest_version(serialised);
  return schema::GetGraph(serialised.data())->version();
}

TEST_CASE("a graph needs version 2 only for what version 1 lacks, and is damaged if it says otherwise") {
  using Build = int (*)(GraphBuilder&, int);
  const std::vector<std::pair<Build, std::uint32_t>> cases = {
      {[](GraphBuilder& g, int x) { return g.lstm(g.unary(schema::UnaryFunction::fill, x), 2, 2); }, 1},
      {batch_size_of, 2},
      {[](GraphBuilder& g, int x) { return g.add(schema::CastT{.to_int = true, .wide = true}, {x}); }, 2},
      {[](GraphBuilder& g, int x) { return g.unary(schema::UnaryFunction::erfc, x); }, 2},
      {[](GraphBuilder& g, int x) { return g.binary(schema::BinaryFunction::atan2, x, x); }, 2},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::GatherT{.batch_axes = 1}, {x, x});
       },
       2},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::ReshapeT{.computed = true}, {x, x});
       },
       2},
      {[](GraphBuilder& g, int x) {
         return g.add(schema::TileT{}, {x, x});
       },
       2},
      {[](GraphBuilder& g, int x) { return g.lstm(x, 2, 2, [](schema::RecurrentT& r) { r.cell_clip = 3; }); }, 2},
      {[](GraphBuilder& g, int x) {
         return g.lstm(x, 2, 2, [](schema::RecurrentT& r) { r.softmax = std::make_unique<schema::SoftmaxT>(); });
       },
       2},
      {[](GraphBuilder& g, int x) {
         return g.lstm(x, 2, 2, [](schema::RecurrentT& r) { r.window = std::make_unique<schema::WindowT>(); });
       },
       2},
      {[](GraphBuilder& g, int x) { return g.lstm(x, 2, 2, [](schema::RecurrentT& r) { r.forget_bias = 1; }); }, 2},
      {[](GraphBuilder& g, int x) {
         return g.lstm(x, 2, 2, [](schema::RecurrentT& r) { r.gate_order = schema::GateOrder::tensorflow; });
       },
       2},
      {[](GraphBuilder& g, int x) {
         return g.lstm(x, 2, 2, [](schema::RecurrentT& r) { r.activation->function = schema::UnaryFunction::atan; });
       },
       2},
  };
  for (const auto& [build, version] : cases) {
    GraphBuilder graph;
    graph.output(build(graph, graph.input({-1, -1, 2})));
    graph.graph.inputs[0]->alias = "signal";
    CHECK(stamped_version(graph) == version);
    graph.graph.version = version;
    CHECK(describe_graph(graph.model()).inputs[0].alias == "signal");
    graph.graph.version = version - 1;
    CHECK_THROWS_WITH(describe_graph(graph.model()), mentions("damaged: it uses what its version does not have"));
  }
}

TEST_CASE("terms and slots that refer to nothing are damage") {
  using Edit = void (*)(schema::GraphT&);
  const std::vector<std::pair<Edit, std::string>> cases = {
      {[](schema::GraphT& g) {
         g.operations[0]->kind.AsLengths()->terms[0] = {1, 0, schema::TermKind::axis};
       },
       "not there"},
      {[](schema::GraphT& g) {
         g.operations[0]->kind.AsLengths()->terms[0] = {0, 0, schema::TermKind::add};
       },
       "not there"},
      {[](schema::GraphT& g) { g.operations[0]->kind.AsLengths()->elements = {-1}; }, "not there"},
      {[](schema::GraphT& g) { g.operations[2]->kind.AsWriteState()->slot = 1; }, "before it is read"},
      {[](schema::GraphT& g) { g.operations[2]->kind.Set(schema::ReadStateT{}); }, "read twice"},
  };
  for (const auto& [edit, message] : cases) {
    GraphBuilder graph;
    const int state = graph.add(schema::ReadStateT{}, {batch_size_of(graph, graph.input({-1}))});
    graph.output(graph.add(schema::WriteStateT{}, {state}));
    edit(graph.graph);
    CHECK_THROWS_WITH(describe_graph(graph.model()), mentions("damaged") && mentions(message));
  }
}

}  // namespace
}  // namespace weightmap::test
