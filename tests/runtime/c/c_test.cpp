// Runs c_interface.c on containers that are made here.
#include "tests/support/catch.h"
#include "tests/support/dense_model.h"
#include "tests/support/files.h"
#include "tests/support/graph_builder.h"
#include "tests/support/program.h"

namespace weightmap::test {
namespace {

std::string bytes_of(GraphBuilder& graph) {
  const Model model = graph.model();
  return {reinterpret_cast<const char*>(model.bytes().data()), model.bytes().size()};
}

std::string difference_and_text() {
  GraphBuilder graph;
  const int a = graph.input({-1, 2});
  const int b = graph.input({-1, 2});
  graph.output(graph.binary(schema::BinaryFunction::subtract, a, b));
  graph.output(graph.input({-1}, DType::string), DType::string);
  graph.graph.inputs[1]->alias = "b";
  graph.graph.outputs[1]->name = "text";
  return bytes_of(graph);
}

TEST_CASE("a C99 program opens, predicts, streams and uses a pool") {
  const ScratchFolder folder;
  write_file(folder / "dense.wmap", dense_model(2));
  write_file(folder / "mixed.wmap", difference_and_text());
  GraphBuilder recurrent;
  recurrent.output(recurrent.lstm(recurrent.input({-1, -1, 1}), 1, 1));
  write_file(folder / "lstm.wmap", bytes_of(recurrent));
  const auto result = run_program({built_program("c_interface"), folder.path()});
  INFO(result.errors);
  CHECK(result.status == 0);
}

TEST_CASE("in C++, inputs are given and outputs taken by name") {
  const ScratchFolder folder;
  write_file(folder / "mixed.wmap", difference_and_text());
  const std::vector<float> a{5, 7};
  const std::vector<float> b{1, 2};
  const std::vector<std::string_view> text{"x"};
  const ArrayView first(a, {1, 2});
  const ArrayView second(b, {1, 2});
  const ArrayView third(text, {1});
  Predictor predictor(Model::open(folder / "mixed.wmap"));
  const Outputs outputs = predictor.run_named({{"input_2", third}, {"b", second}, {"input_0", first}});
  CHECK(values_of(outputs.at("output")) == std::vector<float>{4, 5});
  CHECK(outputs.name(1) == "text");
  CHECK_THROWS_WITH(outputs.at("y"), mentions("no output is named 'y'; the model gives 'output', 'text'"));
  CHECK_THROWS_WITH(predictor.run_named({{"input_0", first}, {"b", second}}), mentions("input 'input_2' is missing"));
  CHECK_THROWS_WITH(predictor.run_named({{"input_1", first}, {"b", second}}), mentions("input 'b' is given twice"));
  CHECK_THROWS_WITH(predictor.run_named({{"c", first}}), mentions("mixed.wmap: input 'c' is unknown"));
}

}  // namespace
}  // namespace weightmap::test
