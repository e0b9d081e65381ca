#include "converter/src/readers/tensorflow/graph_def.h"

#include <algorithm>
#include <charconv>

#include "converter/src/readers/tensorflow/fields.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"

namespace weightmap::converter::tensorflow {
namespace {

constexpr std::size_t kMaxNodes = 16'000'000;
constexpr std::size_t kMaxFunctionNameLength = 1024;  // It is repeated in the key of each of its constants.

void refuse_too_many(std::size_t nodes) {
  if (nodes > kMaxNodes) refuse(ErrorCode::limit_exceeded, "has more than ", kMaxNodes, " nodes");
}

Function parse_nodes(std::string_view message, std::uint32_t number, std::string_view function_name) {
  Function function{.name = function_name};
  for (Fields field(message); field.next(number);) {
    GraphNode node{.function = function_name, .message = field.bytes()};
    for (Fields part(node.message); part.next();) {
      if (part.number() == number_of(Proto::node, "name")) node.name = part.bytes();
      if (part.number() == number_of(Proto::node, "op")) node.op = part.bytes();
    }
    if (node.name.empty()) malformed("a node has no name");
    if (!function.positions.emplace(node.name, function.nodes.size()).second) {
      malformed("two nodes are named ", quote(node.name));
    }
    function.nodes.push_back(node);
    refuse_too_many(function.nodes.size());
  }
  return function;
}

// Calls `visit` with each function's name and message.
template <typename Visit>
void for_each_function(std::string_view graph_def, const Visit& visit) {
  for (Fields library(graph_def); library.next(number_of(Proto::graph, "library"));) {
    for (Fields function(library.bytes()); function.next(number_of(Proto::library, "function"));) {
      const std::string_view signature = bytes_field(function.bytes(), number_of(Proto::function, "signature"));
      const std::string_view name = bytes_field(signature, number_of(Proto::op_def, "name"));
      if (name.empty() || name.size() > kMaxFunctionNameLength) malformed("a function is named ", quote(name));
      visit(name, function.bytes());
    }
  }
}

std::map<std::string_view, std::string_view> parse_name_map(std::string_view message, std::uint32_t number) {
  std::map<std::string_view, std::string_view> names;
  for (Fields entry(message); entry.next(number);) {
    names[bytes_field(entry.bytes(), number_of(Proto::name_entry, "key"))] =
        bytes_field(entry.bytes(), number_of(Proto::name_entry, "value"));
  }
  return names;
}

Function parse_function(std::string_view name, std::string_view message) {
  Function function = parse_nodes(message, number_of(Proto::function, "node_def"), name);
  function.message = message;
  const auto returned = parse_name_map(message, number_of(Proto::function, "ret"));
  const auto name_of = [](const Fields& argument) {
    return bytes_field(argument.bytes(), number_of(Proto::argument, "name"));
  };
  for (Fields field(bytes_field(message, number_of(Proto::function, "signature"))); field.next();) {
    if (field.number() == number_of(Proto::op_def, "input_arg")) function.arguments.push_back(name_of(field));
    if (field.number() != number_of(Proto::op_def, "output_arg")) continue;
    const auto result = returned.find(name_of(field));
    if (result == returned.end()) malformed("the function ", quote(name), " does not return ", quote(name_of(field)));
    function.results.push_back(parse_edge(result->second));
  }
  for (const auto& [key, node] : parse_name_map(message, number_of(Proto::function, "control_ret"))) {
    function.control_results.push_back({.node = node, .control = true});
  }
  return function;
}

}  // namespace

Edge parse_edge(std::string_view reference) {
  Edge edge{.node = node_of(reference), .control = reference.starts_with('^')};
  const std::size_t first = reference.find(':');
  if (first == std::string_view::npos) return edge;
  const std::size_t last = reference.rfind(':');
  if (last != first) edge.result = reference.substr(first + 1, last - first - 1);
  const char* const end = reference.data() + reference.size();
  const auto parsed = std::from_chars(reference.data() + last + 1, end, edge.index);
  if (parsed.ec != std::errc() || parsed.ptr != end) malformed(quote(reference), " names no result of a node");
  return edge;
}

std::string_view node_of(std::string_view reference) {
  if (reference.starts_with('^')) reference.remove_prefix(1);
  return reference.substr(0, reference.find(':'));
}

std::string GraphNode::key() const { return function.empty() ? std::string(name) : concat(function, "/", name); }

std::optional<Attribute> GraphNode::attribute(std::string_view key) const {
  return find_attribute(message, number_of(Proto::node, "attr"), key);
}

std::vector<Attribute> GraphNode::attributes() const {
  return parse_attributes(message, number_of(Proto::node, "attr"));
}

std::vector<Edge> GraphNode::edges() const {
  std::vector<Edge> all;
  for (Fields field(message); field.next(number_of(Proto::node, "input"));) all.push_back(parse_edge(field.bytes()));
  return all;
}

std::vector<Edge> GraphNode::inputs() const {
  std::vector<Edge> read = edges();
  std::erase_if(read, [](const Edge& edge) { return edge.control; });
  return read;
}

TensorProto GraphNode::value() const {
  const std::string_view tensor =
      bytes_field(attribute("value").value_or(Attribute()).message, number_of(Proto::attribute, "tensor"));
  if (tensor.empty()) malformed("the constant ", quote(name), " has no value");
  return parse_tensor(tensor);
}

const GraphNode* Function::find(std::string_view node) const {
  const auto position = positions.find(node);
  return position == positions.end() ? nullptr : &nodes[position->second];
}

std::optional<Attribute> Function::attribute(std::string_view key) const {
  return find_attribute(message, number_of(Proto::function, "attr"), key);
}

GraphDef::GraphDef(std::string_view message) : main_(parse_nodes(message, number_of(Proto::graph, "node"), {})) {
  const std::string_view versions = bytes_field(message, number_of(Proto::graph, "versions"));
  producer_ = static_cast<std::int64_t>(varint_field(versions, number_of(Proto::versions, "producer")));
  for_each_function(message, [&](std::string_view name, std::string_view function) { library_[name] = function; });
}

const Function* GraphDef::function(std::string_view name) const {
  if (const auto known = parsed_.find(name); known != parsed_.end()) return &known->second;
  const auto stored = library_.find(name);
  if (stored == library_.end()) return nullptr;
  return &parsed_.emplace(stored->first, parse_function(stored->first, stored->second)).first->second;
}

std::vector<GraphNode> list_nodes(std::string_view graph_def) {
  std::vector<GraphNode> nodes = parse_nodes(graph_def, number_of(Proto::graph, "node"), {}).nodes;
  for_each_function(graph_def, [&](std::string_view name, std::string_view message) {
    const Function function = parse_nodes(message, number_of(Proto::function, "node_def"), name);
    nodes.insert(nodes.end(), function.nodes.begin(), function.nodes.end());
    refuse_too_many(nodes.size());
  });
  return nodes;
}

}  // namespace weightmap::converter::tensorflow
