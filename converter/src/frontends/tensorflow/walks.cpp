#include "converter/src/frontends/tensorflow/walks.h"

#include <cstring>
#include <unordered_set>

#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/graph_constants.h"

namespace weightmap::converter::lowering::tf {

std::vector<const GraphNode*> ancestors(const Function& function, const std::vector<Edge>& edges,
                                        const std::function<bool(const Edge&)>& is_cut) {
  struct Step {
    const GraphNode* node;
    std::vector<Edge> edges;
    std::size_t next = 0;
  };
  std::vector<const GraphNode*> order;
  std::unordered_set<const GraphNode*> seen;
  for (std::vector<Step> path{{nullptr, edges}}; !path.empty();) {
    Step& step = path.back();
    if (step.next == step.edges.size()) {
      if (step.node != nullptr) order.push_back(step.node);
      path.pop_back();
      continue;
    }
    const Edge edge = step.edges[step.next++];
    const GraphNode* node = is_cut && is_cut(edge) ? nullptr : function.find(edge.node);
    if (node != nullptr && seen.insert(node).second) path.push_back({node, node->edges()});
  }
  return order;
}

Edge skip_identities(const Function& function, Edge edge) {
  constexpr int kLongestChain = 32;  // A damaged graph may have a cycle of them.
  for (int steps = 0; steps < kLongestChain; ++steps) {
    const GraphNode* node = function.find(edge.node);
    if (node == nullptr || (node->op != "Identity" && node->op != "ReadVariableOp" && node->op != "Enter")) break;
    const std::vector<Edge> inputs = node->inputs();
    if (inputs.empty()) break;
    edge = inputs.front();
  }
  return edge;
}

std::optional<Integers> constant_integers(const Function& function, const Edge& edge) {
  constexpr std::uint64_t kMostBytes = 256;
  const GraphNode* node = function.find(skip_identities(function, edge).node);
  if (node == nullptr || !node->is_constant()) return std::nullopt;
  const tensorflow::TensorProto tensor = node->value();
  const DType dtype = tensorflow::container_dtype(tensor.data_type).value_or(DType::f32);
  if (dtype != DType::i32 && dtype != DType::i64) return std::nullopt;
  if (tensorflow::size_of(tensorflow::parse_shape(tensor.shape), dtype) > kMostBytes) return std::nullopt;
  const std::optional<SourceTensor> constant = tensorflow::ConstantReader(tensorflow::Blob()).read(*node);
  if (!constant) return std::nullopt;
  const std::vector<std::byte> bytes = read_all(constant->stream);
  Integers elements;
  for (std::size_t offset = 0; offset < bytes.size(); offset += dtype_size(dtype)) {
    std::int64_t element = 0;
    std::memcpy(&element, &bytes[offset], dtype_size(dtype));
    elements.push_back(dtype == DType::i32 ? static_cast<std::int32_t>(element) : element);
  }
  return elements;
}

Readers readers_in(const Function& function) {
  Readers readers;
  for (const GraphNode& node : function.nodes) {
    std::size_t input = 0;
    for (const Edge& edge : node.edges()) readers[function.find(edge.node)].push_back({&node, input++, edge});
  }
  return readers;
}

}  // namespace weightmap::converter::lowering::tf
