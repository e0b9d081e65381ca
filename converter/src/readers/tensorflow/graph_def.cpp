#include "converter/src/readers/tensorflow/graph_def.h"

#include <set>

#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"

namespace weightmap::converter::tensorflow {
namespace {

// A few bytes can declare a huge constant by listing one value. Real graphs do so only for zeros of a layer's size.
constexpr std::uint64_t kMaxFilledBytes = std::uint64_t{1} << 30;
constexpr std::size_t kMaxNodes = 16'000'000;
constexpr std::size_t kMaxFunctionNameLength = 1024;  // It is repeated in the key of each of its constants.

void add_nodes(std::string_view message, std::uint32_t number, std::string_view function,
               std::vector<GraphNode>& nodes) {
  enum { kName = 1, kOp = 2 };
  std::set<std::string_view> names;
  for (Fields field(message); field.next(number);) {
    if (nodes.size() == kMaxNodes) refuse(ErrorCode::limit_exceeded, "has more than ", kMaxNodes, " nodes");
    const std::string_view node = field.bytes();
    nodes.push_back({function, bytes_field(node, kName), bytes_field(node, kOp), node});
    if (nodes.back().name.empty()) malformed("a node has no name");
    if (!names.insert(nodes.back().name).second) malformed("two nodes are named ", quote(nodes.back().name));
  }
}

}  // namespace

std::string GraphNode::key() const { return function.empty() ? std::string(name) : concat(function, "/", name); }

std::string_view GraphNode::attribute(std::string_view key) const {
  enum { kAttr = 5, kKey = 1, kValue = 2 };
  std::string_view value;
  for (Fields entry(message); entry.next(kAttr);) {
    if (bytes_field(entry.bytes(), kKey) == key) value = bytes_field(entry.bytes(), kValue);
  }
  return value;
}

std::vector<std::string_view> GraphNode::inputs() const {
  enum { kInput = 3 };
  std::vector<std::string_view> names;
  for (Fields field(message); field.next(kInput);) names.push_back(node_of(field.bytes()));
  return names;
}

TensorProto GraphNode::value() const {
  enum { kTensor = 8 };
  const std::string_view tensor = bytes_field(attribute("value"), kTensor);
  if (tensor.empty()) malformed("the constant ", quote(name), " has no value");
  return parse_tensor(tensor);
}

std::vector<GraphNode> parse_graph(std::string_view message) {
  enum { kNode = 1, kLibrary = 2, kFunction = 1, kSignature = 1, kFunctionName = 1, kFunctionNode = 3 };
  std::vector<GraphNode> nodes;
  add_nodes(message, kNode, {}, nodes);
  for (Fields library(message); library.next(kLibrary);) {
    for (Fields function(library.bytes()); function.next(kFunction);) {
      const std::string_view name = bytes_field(bytes_field(function.bytes(), kSignature), kFunctionName);
      if (name.empty() || name.size() > kMaxFunctionNameLength) malformed("a function is named ", quote(name));
      add_nodes(function.bytes(), kFunctionNode, name, nodes);
    }
  }
  return nodes;
}

std::string_view node_of(std::string_view reference) {
  if (reference.starts_with('^')) reference.remove_prefix(1);
  return reference.substr(0, reference.find(':'));
}

void ConstantAdder::add(const GraphNode& node, Role role) {
  const std::string key = node.key();
  const TensorProto tensor = node.value();
  const auto dtype = container_dtype(tensor.data_type);
  if (!dtype) {
    source_.skipped.push_back(skipped_tensor(key, tensor.data_type));
    return;
  }
  in_tensor(key, [&] {
    Shape shape = parse_shape(tensor.shape);
    const std::uint64_t size = size_of(shape, *dtype);
    const std::uint64_t stored = stored_size(tensor, *dtype);
    if (stored > size || (!tensor.content.empty() && stored < size)) {
      malformed(*dtype, " of shape ", shape_text(shape), " takes ", size, " bytes, but ", stored, " are stored");
    }
    if ((filled_bytes_ += size - stored) > kMaxFilledBytes) {
      refuse(ErrorCode::limit_exceeded, "constants that repeat one value would take more than ", kMaxFilledBytes,
             " bytes");
    }
    source_.tensors.push_back({.name = std::string(node.name),
                               .source_name = key,
                               .dtype = *dtype,
                               .shape = std::move(shape),
                               .role = role,
                               .stream = stream_whole(open_values(blob_, tensor, *dtype), size)});
  });
}

}  // namespace weightmap::converter::tensorflow
