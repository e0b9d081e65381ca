#include "tests/support/dense_model.h"

#include "schema/graph_generated.h"
#include "tests/support/container_builder.h"

namespace weightmap::test {

std::string dense_model(float weight, std::int64_t width) {
  ContainerBuilder container;
  const std::vector<schema::Constant> constants = {
      {1, container.add("kernel", {4, width}, std::vector(4 * width, weight))},
      {2, container.add("bias", {width}, std::vector(width, weight))}};

  flatbuffers::FlatBufferBuilder graph;
  const auto port = [&](const char* name, int value, const std::vector<std::int64_t>& shape) {
    return std::vector{schema::CreatePortDirect(graph, name, value, schema::DType::f32, &shape)};
  };
  const auto inputs = port("x", 0, {-1, 4});
  const auto outputs = port("y", 3, {-1, width});
  const std::vector<int> reads = {0, 1, 2};
  const std::vector<int> writes = {3};
  const std::vector operations = {schema::CreateOperationDirect(graph, "dense", schema::Kind::Dense,
                                                                schema::CreateDense(graph).Union(), &reads, &writes)};
  schema::FinishGraphBuffer(graph, schema::CreateGraphDirect(graph, 1, 4, &inputs, &outputs, &constants, &operations));
  container.set_graph(graph);
  return container.bytes();
}

}  // namespace weightmap::test
