#include "converter/src/readers/tensorflow/meta_graph.h"

#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/fields.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"

namespace weightmap::converter::tensorflow {
namespace {

std::string_view choose_meta_graph(std::string_view saved_model) {
  std::optional<std::string_view> first;
  for (Fields graph(saved_model); graph.next(number_of(Proto::saved_model, "meta_graphs"));) {
    if (!first) first = graph.bytes();
    const std::string_view info = bytes_field(graph.bytes(), number_of(Proto::meta_graph, "meta_info_def"));
    for (Fields tag(info); tag.next(number_of(Proto::meta_info, "tags"));) {
      if (tag.bytes() == "serve") return graph.bytes();
    }
  }
  if (!first) malformed("the SavedModel holds no graph");
  return *first;
}

void add_outputs(std::string_view signature_entry, std::vector<std::string_view>& outputs) {
  const std::string_view signature = bytes_field(signature_entry, number_of(Proto::signature_entry, "value"));
  for (Fields output(signature); output.next(number_of(Proto::signature, "outputs"));) {
    const std::string_view info = bytes_field(output.bytes(), number_of(Proto::port_entry, "value"));
    outputs.push_back(node_of(bytes_field(info, number_of(Proto::tensor_info, "name"))));
  }
}

// The nodes of the main graph that the outputs depend on. A variable does not depend on its initial value.
std::unordered_set<std::string_view> ancestors_of_outputs(const MetaGraph& graph) {
  std::unordered_map<std::string_view, const GraphNode*> by_name;
  for (const GraphNode& node : graph.nodes) {
    if (node.function.empty()) by_name.emplace(node.name, &node);
  }
  std::unordered_set<std::string_view> reached;
  for (std::vector<std::string_view> pending = graph.outputs; !pending.empty();) {
    const auto node = by_name.find(pending.back());
    pending.pop_back();
    if (node == by_name.end() || !reached.insert(node->first).second) continue;
    for (const std::string_view input : repeated_bytes(node->second->message, number_of(Proto::node, "input"))) {
      pending.push_back(node_of(input));
    }
  }
  return reached;
}

bool holds_data(const TensorProto& tensor) {
  constexpr std::uint64_t kLongestPaddings = 16;  // Two for each of eight axes; shapes and axes are shorter.
  const auto dtype = container_dtype(tensor.data_type);
  if (!dtype) return false;
  const bool may_be_shape = *dtype == DType::i32 || *dtype == DType::i64;
  return stored_size(tensor, *dtype) / dtype_size(*dtype) > (may_be_shape ? kLongestPaddings : 1);
}

}  // namespace

MetaGraph parse_saved_model(std::string_view message) {
  MetaGraph graph{.message = choose_meta_graph(message)};
  for (Fields field(graph.message); field.next();) {
    switch (field.number()) {
      case number_of(Proto::meta_graph, "graph_def"):
        graph.graph_def = field.bytes();
        graph.nodes = list_nodes(graph.graph_def);
        break;
      case number_of(Proto::meta_graph, "signature_def"):
        add_outputs(field.bytes(), graph.outputs);
        break;
      case number_of(Proto::meta_graph, "asset_file_def"):
        graph.assets.push_back(bytes_field(field.bytes(), number_of(Proto::asset, "filename")));
        break;
      case number_of(Proto::meta_graph, "object_graph_def"):
        graph.objects = parse_saved_objects(field.bytes());
        break;
      default:
        break;
    }
  }
  return graph;
}

void add_keras_metadata(std::string_view message, std::vector<SavedObject>& objects) {
  enum { kNodes = 1, kNodeId = 2, kIdentifier = 4, kMetadata = 5 };
  for (Fields node(message); node.next(kNodes);) {
    std::uint64_t id = 0;
    for (Fields field(node.bytes()); field.next(kNodeId);) id = field.varint();
    if (id >= objects.size()) malformed("describes object ", id, ", but the model has only ", objects.size());
    objects[id].identifier = bytes_field(node.bytes(), kIdentifier);
    objects[id].metadata = bytes_field(node.bytes(), kMetadata);
  }
}

std::vector<const GraphNode*> needed_constants(const MetaGraph& graph) {
  std::unordered_set<std::string_view> captured;
  for (const SavedObject& object : graph.objects) captured.insert(object.constant);
  const std::unordered_set<std::string_view> reached = ancestors_of_outputs(graph);

  std::vector<const GraphNode*> needed;
  std::set<std::string_view> values;  // A function is saved once for each way in which it was traced.
  for (const GraphNode& node : graph.nodes) {
    if (!node.is_constant()) continue;
    const TensorProto tensor = node.value();
    const bool in_main_graph = node.function.empty();
    if (in_main_graph && captured.contains(node.name)) {
      values.insert(tensor.message);
      needed.push_back(&node);
    } else if ((!in_main_graph || reached.contains(node.name)) && holds_data(tensor)) {
      if (values.insert(tensor.message).second || in_main_graph) needed.push_back(&node);
    }
  }
  return needed;
}

}  // namespace weightmap::converter::tensorflow
