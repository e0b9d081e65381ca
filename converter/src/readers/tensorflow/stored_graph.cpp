#include "converter/src/readers/tensorflow/stored_graph.h"

#include <algorithm>

#include "converter/src/readers/tensorflow/fields.h"
#include "converter/src/readers/tensorflow/graph_def.h"
#include "converter/src/readers/tensorflow/proto.h"

namespace weightmap::converter::tensorflow {
namespace {

constexpr std::string_view kInitSignature = "__saved_model_init_op";
constexpr std::string_view kTrainSignature = "__saved_model_train_op";

std::vector<SignaturePort> parse_ports(std::string_view signature, std::uint32_t number) {
  std::map<std::string_view, SignaturePort> by_key;
  for (Fields entry(signature); entry.next(number);) {
    const std::string_view key = bytes_field(entry.bytes(), number_of(Proto::port_entry, "key"));
    const std::string_view info = bytes_field(entry.bytes(), number_of(Proto::port_entry, "value"));
    SignaturePort port{.key = key,
                       .tensor = bytes_field(info, number_of(Proto::tensor_info, "name")),
                       .data_type = varint_field(info, number_of(Proto::tensor_info, "dtype"))};
    for (Fields shape(info); shape.next(number_of(Proto::tensor_info, "tensor_shape"));) {
      port.shape = parse_partial_shape(shape.bytes());
    }
    by_key[key] = std::move(port);
  }
  std::vector<SignaturePort> ports;
  ports.reserve(by_key.size());
  for (auto& [key, port] : by_key) ports.push_back(std::move(port));
  return ports;
}

std::vector<Signature> parse_signatures(std::string_view meta_graph) {
  std::vector<Signature> all;
  for (Fields entry(meta_graph); entry.next(number_of(Proto::meta_graph, "signature_def"));) {
    const std::string_view signature = bytes_field(entry.bytes(), number_of(Proto::signature_entry, "value"));
    all.push_back({bytes_field(entry.bytes(), number_of(Proto::signature_entry, "key")),
                   parse_ports(signature, number_of(Proto::signature, "inputs")),
                   parse_ports(signature, number_of(Proto::signature, "outputs"))});
  }
  return all;
}

std::string_view object_graph_in(std::string_view meta_graph) {
  return bytes_field(meta_graph, number_of(Proto::meta_graph, "object_graph_def"));
}

std::string_view collection_in(std::string_view meta_graph, std::string_view key) {
  for (Fields entry(meta_graph); entry.next(number_of(Proto::meta_graph, "collection_def"));) {
    if (bytes_field(entry.bytes(), number_of(Proto::collection_entry, "key")) == key) {
      return bytes_field(entry.bytes(), number_of(Proto::collection_entry, "value"));
    }
  }
  return {};
}

}  // namespace

std::vector<Signature> StoredGraph::signatures() const {
  std::vector<Signature> all = parse_signatures(meta_graph);
  std::erase_if(all, [](const Signature& each) { return each.name == kInitSignature || each.name == kTrainSignature; });
  std::ranges::stable_sort(all, {}, &Signature::name);
  return all;
}

std::vector<std::string_view> StoredGraph::init_nodes() const {
  for (const Signature& signature : parse_signatures(meta_graph)) {
    if (signature.name == kInitSignature && !signature.outputs.empty()) return {node_of(signature.outputs[0].tensor)};
  }
  for (const std::string_view key : {"saved_model_main_op", "legacy_init_op"}) {
    const std::string_view list =
        bytes_field(collection_in(meta_graph, key), number_of(Proto::collection, "node_list"));
    std::vector<std::string_view> nodes = repeated_bytes(list, number_of(Proto::node_list, "value"));
    for (std::string_view& node : nodes) node = node_of(node);
    if (!nodes.empty()) return nodes;
  }
  return {};
}

std::vector<AssetFile> StoredGraph::assets() const {
  std::vector<std::string_view> messages = repeated_bytes(meta_graph, number_of(Proto::meta_graph, "asset_file_def"));
  if (messages.empty()) {  // TensorFlow 1 lists them in a collection.
    const std::string_view collection = collection_in(meta_graph, "saved_model_assets");
    messages = repeated_bytes(bytes_field(collection, number_of(Proto::collection, "any_list")),
                              number_of(Proto::any_list, "value"));
    for (std::string_view& message : messages) message = bytes_field(message, number_of(Proto::any, "value"));
  }
  std::vector<AssetFile> files;
  for (const std::string_view message : messages) {
    const std::string_view tensor = bytes_field(message, number_of(Proto::asset, "tensor_info"));
    files.push_back({node_of(bytes_field(tensor, number_of(Proto::tensor_info, "name"))),
                     bytes_field(message, number_of(Proto::asset, "filename"))});
  }
  return files;
}

std::string_view StoredGraph::restore_node() const {
  const std::string_view saver = bytes_field(meta_graph, number_of(Proto::meta_graph, "saver_def"));
  return node_of(bytes_field(saver, number_of(Proto::saver, "restore_op_name")));
}

bool StoredGraph::has_objects() const { return !object_graph_in(meta_graph).empty(); }

std::map<std::string_view, std::vector<std::uint64_t>> StoredGraph::bound_inputs() const {
  std::map<std::string_view, std::vector<std::uint64_t>> bound;
  for (Fields entry(object_graph_in(meta_graph)); entry.next(number_of(Proto::object_graph, "concrete_functions"));) {
    const std::string_view function = bytes_field(entry.bytes(), number_of(Proto::concrete_entry, "value"));
    bound[bytes_field(entry.bytes(), number_of(Proto::concrete_entry, "key"))] =
        repeated_varints(function, number_of(Proto::concrete_function, "bound_inputs"));
  }
  return bound;
}

std::vector<std::string_view> StoredGraph::traces_of(std::string_view attribute) const {
  const auto objects = repeated_bytes(object_graph_in(meta_graph), number_of(Proto::object_graph, "nodes"));
  if (objects.empty()) return {};
  for (Fields child(objects.front()); child.next(number_of(Proto::object, "children"));) {
    if (bytes_field(child.bytes(), number_of(Proto::child, "local_name")) != attribute) continue;
    const std::uint64_t id = varint_field(child.bytes(), number_of(Proto::child, "node_id"));
    if (id >= objects.size()) break;
    return repeated_bytes(bytes_field(objects[id], number_of(Proto::object, "function")),
                          number_of(Proto::saved_function, "concrete_functions"));
  }
  return {};
}

}  // namespace weightmap::converter::tensorflow
