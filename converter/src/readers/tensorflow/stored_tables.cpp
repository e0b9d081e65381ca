#include "converter/src/readers/tensorflow/stored_tables.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/graph_constants.h"
#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter::tensorflow {
namespace {

template <typename Integer>
TableColumn widened_column(const ByteStream& stream) {
  const std::vector<std::byte> bytes = read_all(stream);
  std::vector<Integer> integers(bytes.size() / sizeof(Integer));
  if (!integers.empty()) std::memcpy(integers.data(), bytes.data(), bytes.size());
  return std::vector<std::int64_t>(integers.begin(), integers.end());
}

DType integer_column_type(std::uint64_t data_type) {
  const DType dtype = container_dtype(data_type).value_or(DType::f32);
  if (dtype != DType::i32 && dtype != DType::i64) {
    refuse(ErrorCode::unsupported, "a lookup table holds ", data_type_name(data_type));
  }
  return dtype;
}

TableColumn integer_column(DType dtype, const ByteStream& stream) {
  return dtype == DType::i32 ? widened_column<std::int32_t>(stream) : widened_column<std::int64_t>(stream);
}

TableColumn checkpoint_column(const Bundle& bundle, const BundleEntry& entry) {
  if (entry.data_type == kStringType) return bundle.strings(entry);
  const DType dtype = integer_column_type(entry.data_type);
  return integer_column(dtype, bundle.stream(entry, dtype));
}

TableColumn constant_column(const Blob& blob, const GraphNode& node) {
  const TensorProto tensor = node.value();
  if (tensor.data_type != kStringType) {
    const DType dtype = integer_column_type(tensor.data_type);
    const std::optional<SourceTensor> numbers = ConstantReader(blob).read(node);
    return numbers ? integer_column(dtype, numbers->stream) : TableColumn();
  }
  const std::vector<std::string_view> strings = strings_of(node);
  if (parse_shape(tensor.shape) != Shape{std::ssize(strings)}) {
    malformed("the constant ", quote(node.name), " does not list each of its strings");
  }
  return std::vector<std::string>(strings.begin(), strings.end());
}

/// The function that fills a table; empty if the object is none.
std::string_view initializer_of(const SavedObject& object, const std::vector<SavedObject>& objects) {
  const auto child = std::ranges::find(object.children, "_initialize", &ObjectGraph::Child::name);
  return child == object.children.end() ? std::string_view() : objects[child->node].function;
}

}  // namespace

std::shared_ptr<const StoredTable> mutable_table(const std::shared_ptr<const Bundle>& bundle, const std::string& key) {
  const BundleEntry* keys = bundle->find(key + "-keys");
  const BundleEntry* values = bundle->find(key + "-values");
  if (keys == nullptr || values == nullptr) return nullptr;
  return std::make_shared<const StoredTable>(StoredTable{[bundle, keys, values] {
    return TableEntries{checkpoint_column(*bundle, *keys), checkpoint_column(*bundle, *values)};
  }});
}

void find_static_tables(const StoredGraph& stored, MetaGraph& graph) {
  std::vector<SavedObject>& objects = graph.objects;
  const auto is_table = [&](const SavedObject& object) { return !initializer_of(object, objects).empty(); };
  if (std::ranges::none_of(objects, is_table)) return;

  const auto bound_inputs = stored.bound_inputs();
  std::unordered_map<std::string_view, const GraphNode*> constants;
  for (const GraphNode& node : graph.nodes) {
    if (node.function.empty() && node.is_constant()) constants.emplace(node.name, &node);
  }
  for (SavedObject& object : objects) {
    const auto found = bound_inputs.find(initializer_of(object, objects));
    if (found == bound_inputs.end()) continue;
    // Beside the table, the function captures its keys and then its values, or else a file.
    std::vector<GraphNode> columns;
    for (const std::uint64_t input : found->second) {
      if (input >= objects.size()) break;
      const SavedObject& captured = objects[input];
      if (const auto node = constants.find(captured.constant); node != constants.end()) {
        columns.push_back(*node->second);
      } else if (captured.asset && *captured.asset < graph.assets.size()) {
        object.table = std::make_shared<const StoredTable>(
            StoredTable{.attachment = concat("assets/", graph.assets[*captured.asset])});
      }
    }
    if (columns.size() != 2 || object.table) continue;
    object.table = std::make_shared<const StoredTable>(StoredTable{[blob = stored.blob, columns] {
      return TableEntries{constant_column(blob, columns[0]), constant_column(blob, columns[1])};
    }});
  }
}

}  // namespace weightmap::converter::tensorflow
