// Describing a checked graph, to callers and in messages.
#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/src/base/message.h"
#include "runtime/src/graph/graph.h"
#include "runtime/src/system/standard_floats.h"

namespace weightmap::graph {

std::vector<Port> describe_ports(const flatbuffers::Vector<flatbuffers::Offset<schema::Port>>& ports) {
  std::vector<Port> described;
  for (const schema::Port* port : ports) {
    const auto shape = span_of(port->shape());
    described.push_back(
        {port->name()->str(), dtype_of(*port), {shape.begin(), shape.end()}, flatbuffers::GetString(port->alias())});
  }
  return described;
}

const char* kind_name(const schema::Operation& operation) {
  if (const auto* unary = operation.kind_as_Unary()) return schema::EnumNameUnaryFunction(unary->function());
  if (const auto* binary = operation.kind_as_Binary()) return schema::EnumNameBinaryFunction(binary->function());
  return schema::EnumNameKind(operation.kind_type());
}

std::string describe_failing(const schema::Graph& graph, std::uint32_t operation) {
  const schema::Operation& failing = *graph.operations()->Get(operation);
  std::vector<bool> feeds(graph.value_count());
  feeds[failing.outputs()->Get(0)] = true;
  for (std::uint32_t position = operation + 1; position-- > 0;) {
    const schema::Operation& earlier = *graph.operations()->Get(position);
    const auto outputs = span_of(earlier.outputs());
    if (std::none_of(outputs.begin(), outputs.end(), [&](std::int32_t value) { return feeds[value]; })) continue;
    for (const std::int32_t input : *earlier.inputs()) {
      if (input >= 0) feeds[input] = true;
    }
  }
  std::string text = concat("layer ", quote(text_of(failing.name())), " (", kind_name(failing), ")");
  const char* separator = ", fed by input ";
  for (const schema::Port* input : *graph.inputs()) {
    if (feeds[input->value()]) text += concat(std::exchange(separator, ", "), quote(text_of(input->name())));
  }
  return text;
}

}  // namespace weightmap::graph

namespace weightmap {

GraphInfo describe_graph(const Model& model) {
  const sys::StandardFloats floats;
  const schema::Graph& checked = graph::checked_graph(model);
  GraphInfo info{graph::describe_ports(*checked.inputs()), graph::describe_ports(*checked.outputs())};
  for (const schema::Operation* operation : *checked.operations()) {
    info.operations.push_back({operation->name()->str(), graph::kind_name(*operation)});
    const schema::Recurrent* recurrent = operation->kind_as_Recurrent();
    info.stateful = info.stateful || (recurrent != nullptr && recurrent->stateful()) ||
                    operation->kind_type() == schema::Kind::WriteState;
  }
  return info;
}

}  // namespace weightmap
