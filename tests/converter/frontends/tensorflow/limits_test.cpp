// Graphs that TensorFlow would not write, or that are too large to keep as fixtures.
#include <weightmap/convert.h>
#include <weightmap/weightmap.h>

#include <vector>

#include "runtime/src/base/message.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap {
namespace {

using test::mentions;

std::string node_text(std::string_view name, std::string_view op, std::string_view rest,
                      std::string_view field = "node") {
  return concat(field, " { name: '", name, "' op: '", op, "' ", rest, " }\n");
}

std::string graph_text(std::string_view nodes) {
  return node_text("x", "Placeholder",
                   "attr { key: 'dtype' value { type: DT_FLOAT } }"
                   "attr { key: 'shape' value { shape { dim { size: -1 } dim { size: 2 } } } }") +
         std::string(nodes);
}

std::string call_text(std::string_view name, std::string_view function, std::string_view input,
                      std::string_view field) {
  return node_text(name, "PartitionedCall",
                   concat("input: '", input, "' attr { key: 'f' value { func { name: '", function, "' } } }"), field);
}

// Its nodes read the argument `a`, and it returns `result`.
std::string function_text(std::string_view name, std::string_view nodes, std::string_view result) {
  return concat("library { function { signature { name: '", name,
                "' input_arg { name: 'a' } output_arg { name: 'r' } }", nodes, " ret { key: 'r' value: '", result,
                "' } } }\n");
}

// f0 is called by the graph, and each function calls the next `calls` times.
std::string nested_calls(int depth, int calls) {
  std::string text = graph_text(call_text("y", "f0", "x", "node"));
  for (int level = 0; level < depth; ++level) {
    std::string nodes;
    std::string last = "a";
    for (int call = 0; call < calls; ++call) {
      nodes += call_text(concat("c", call), concat("f", level + 1), last, "node_def");
      last = concat("c", call, ":output:0");
    }
    text += function_text(concat("f", level), nodes, last);
  }
  return text + function_text(concat("f", depth), "", "a");
}

struct TextGraph {
  explicit TextGraph(const std::string& text, std::string_view name = "graph.pbtxt") : source(folder / name) {
    test::write_file(source, text);
  }
  [[nodiscard]] std::string reason(const ConvertOptions& options = {}) const {
    return describe_source(source, options).no_graph_reason;
  }

  test::ScratchFolder folder;
  std::filesystem::path source;
};

TEST_CASE("a long chain of nodes does not exhaust the stack") {
  constexpr int kLength = 30'000;
  std::string nodes = node_text("n0", "Relu", "input: 'x'");
  for (int i = 1; i <= kLength; ++i) nodes += node_text(concat("n", i), "Identity", concat("input: 'n", i - 1, "'"));
  const TextGraph graph(graph_text(nodes));
  convert(graph.source, graph.folder / "m.wmap", {.require_graph = true});
  const std::vector<float> x = {-1, 2};
  const Outputs outputs = Predictor(Model::open(graph.folder / "m.wmap")).run({ArrayView(x, {1, 2})});
  const auto y = outputs[0].values<float>();
  CHECK(std::vector(y.begin(), y.end()) == std::vector<float>{0, 2});
}

TEST_CASE("calls are inlined up to a depth, and never recursively") {
  CHECK(TextGraph(nested_calls(90, 1)).reason().empty());
  CHECK_THAT(TextGraph(nested_calls(101, 1)).reason(), mentions("nested more than 100 deep"));
  const std::string recursive = function_text("f", call_text("again", "f", "a", "node_def"), "again:output:0");
  CHECK_THAT(TextGraph(graph_text(call_text("y", "f", "x", "node")) + recursive).reason(),
             mentions("node 'again' (PartitionedCall): the function 'f' is recursive"));
}

TEST_CASE("calls that multiply are stopped at the limit") {
  // Many control edges make each call count for much, and cost little.
  std::string waits;
  for (int i = 0; i < 4000; ++i) waits += "input: '^a' ";
  std::string text = nested_calls(40, 2);
  text += function_text("f40", node_text("last", "Identity", "input: 'a' " + waits, "node_def"), "last:output:0");
  CHECK_THAT(TextGraph(text).reason(), mentions("more than 8000000 nodes and edges"));
}

TEST_CASE("what is not understood is refused by the node's name") {
  const auto reason = [](std::string_view op, std::string_view rest) {
    return TextGraph(graph_text(node_text("y", op, rest))).reason({.output_nodes = {"y"}});
  };
  CHECK(reason("Relu", "input: 'x' attr { key: '_class' value { list { s: 'loc:@x' } } }").empty());
  CHECK_THAT(reason("Frobnicate", "input: 'x'"), mentions("node 'y' (Frobnicate): this operation is not supported"));
  CHECK_THAT(reason("PyFunc", "input: 'x'"), mentions("node 'y' (PyFunc): it calls Python"));
  CHECK_THAT(reason("Relu", "input: 'x' attr { key: 'leak' value { f: 0.5 } }"),
             mentions("attribute 'leak' is not understood"));
  CHECK_THAT(reason("Relu", "input: 'x' attr { key: 'T' value { type: DT_QINT8 } }"), mentions("the dtype qint8"));
  CHECK_THAT(reason("MatMul", "input: ['x', 'x'] attr { key: 'transpose_b' value { s: 'yes' } }"),
             mentions("node 'y' (MatMul): its attribute 'transpose_b' is not true or false"));
  CHECK_THAT(reason("Relu", "input: 'y'"), mentions("node 'y' (Relu): it depends on itself"));
  CHECK_THAT(reason("Relu", "input: 'z'"), mentions("a node 'z' that it does not have"));
  CHECK_THAT(reason("Relu", "input: 'x:1'"), mentions("node 'x' (Placeholder)"));
  CHECK_THAT(reason("Relu", ""), mentions("it has only 0 inputs"));
}

TEST_CASE("an option that names nothing is an error that lists the candidates") {
  const TextGraph graph(graph_text(node_text("y", "Relu", "input: 'x'")));
  CHECK_THROWS_WITH(graph.reason({.output_nodes = {"z"}}),
                    mentions("graph.pbtxt: --output-node 'z'") && mentions("are 'y'"));
  CHECK_THROWS_WITH(graph.reason({.input_nodes = {"x:y"}}), mentions("likely ones are 'x'"));
  CHECK_THROWS_WITH(graph.reason({.input_nodes = {"x[?,two]"}}), mentions("expected a shape"));
  CHECK_THROWS_WITH(graph.reason({.input_nodes = {"x", "x:0"}}), mentions("fed or fixed twice"));
  CHECK_THROWS_WITH(graph.reason({.signature = "infer"}), mentions("the source has none"));
  CHECK_THROWS_WITH(graph.reason({.fix = {{"x", 1}}}), mentions("only a scalar can be fixed"));
  CHECK_THROWS_WITH(describe_source(test::fixture("graphs/basic/frozen_dense/runs.npz"), {.signature = "infer"}),
                    mentions("holds no TensorFlow graph"));
}

TEST_CASE("a suggested command is quoted for the shell, and the container does not keep the path") {
  const std::string nodes = node_text("a flag", "Placeholder", "attr { key: 'dtype' value { type: DT_BOOL } }") +
                            node_text("y", "Switch", "input: ['x', 'a flag']") + node_text("z", "Relu", "input: 'y'");
  const TextGraph graph(graph_text(nodes), "it's $HOME.pbtxt");
  CHECK_THAT(convert(graph.source, graph.folder / "m.wmap").no_graph_reason,
             mentions("/it'\\''s $HOME.pbtxt' --fix 'a flag=0'"));
  CHECK_THAT(std::string(Model::open(graph.folder / "m.wmap").no_graph_reason()), mentions("convert SOURCE --fix"));
}

TEST_CASE("a string that nothing reads is kept as an attachment") {
  const auto text_constant = [](std::string_view name) {
    return node_text(name, "Const", "attr { key: 'value' value { tensor { dtype: DT_STRING string_val: 'a\\0b' } } }");
  };
  const TextGraph graph(graph_text(text_constant("alphabet") + text_constant("message") +
                                   node_text("y", "Print", "input: ['x', 'message']")));
  const ConvertSummary summary = convert(graph.source, graph.folder / "m.wmap", {.require_graph = true});
  CHECK(summary.attachments == std::vector<std::string>{"alphabet"});
  CHECK(summary.skipped == std::vector<std::string>{"message (string)"});
  const Model model = Model::open(graph.folder / "m.wmap");
  for (const auto& [name, bytes] : model.attachments()) {
    CHECK(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()) == std::string_view("a\0b", 3));
  }
}

}  // namespace
}  // namespace weightmap
