#include "converter/src/frontends/tensorflow/variable_keys.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "converter/src/frontends/tensorflow/walks.h"
#include "converter/src/readers/tensorflow/graph_constants.h"

namespace weightmap::converter::lowering::tf {
namespace {

VariableKeys keys_of_captures(const tensorflow::StoredGraph& stored, const Function& main) {
  VariableKeys keys;
  const auto bound_inputs = stored.bound_inputs();
  for (const GraphNode& node : main.nodes) {
    const std::optional<Attribute> called = node.op.ends_with("PartitionedCall") ? node.attribute("f") : std::nullopt;
    const auto bound = called ? bound_inputs.find(called->function()) : bound_inputs.end();
    if (bound == bound_inputs.end()) continue;
    const std::vector<Edge> inputs = node.inputs();
    const std::vector<std::uint64_t>& objects = bound->second;
    if (objects.size() > inputs.size()) continue;
    for (std::size_t i = 0; i < objects.size(); ++i) {
      const GraphNode* captured = main.find(inputs[inputs.size() - objects.size() + i].node);
      if (captured != nullptr && captured->is_variable() && objects[i] < stored.object_tensors.size()) {
        keys[captured] = {stored.object_tensors[objects[i]]};
      }
    }
  }
  return keys;
}

// Such as "10 4 5,5:-": the whole's shape, then for each axis "start,length", or "-" for all of it.
void apply_slice(VariableKey& key, std::string_view slice) {
  if (slice.empty()) return;
  std::vector<std::int64_t> whole;
  for (std::size_t space = slice.find(' '); space != slice.npos; space = slice.find(' ')) {
    std::from_chars(slice.data(), slice.data() + space, whole.emplace_back());
    slice.remove_prefix(space + 1);
  }
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    const std::string_view extent = slice.substr(0, slice.find(':'));
    slice.remove_prefix(std::min(extent.size() + 1, slice.size()));
    if (extent == "-") continue;
    VariableKey::Rows range{-1, -1};
    const std::size_t comma = std::min(extent.find(','), extent.size());
    std::from_chars(extent.data(), extent.data() + comma, range.first);
    if (comma < extent.size()) std::from_chars(extent.data() + comma + 1, extent.data() + extent.size(), range.count);
    if (axis == 0 && range.first >= 0 && range.count >= 0) {
      key.rows = range;
    } else if (range.first != 0 || range.count != whole[axis]) {
      key.cut_otherwise = true;
    }
  }
}

class RestoredKeys {
 public:
  explicit RestoredKeys(const Function& main) : main_(main) {}

  // Of the value that an edge carries, if that comes straight from the checkpoint.
  std::optional<VariableKey> key_along(const Edge& value) {
    const Edge edge = skip_identities(main_, value);
    const GraphNode* restore = main_.find(edge.node);
    if (restore == nullptr || !restore->op.starts_with("Restore")) return std::nullopt;
    const std::vector<Edge> inputs = restore->inputs();
    if (inputs.size() < 2 || edge.index >= strings_at(inputs[1]).size()) return std::nullopt;
    VariableKey key{std::string(strings_at(inputs[1])[edge.index])};
    if (inputs.size() > 2 && edge.index < strings_at(inputs[2]).size())
      apply_slice(key, strings_at(inputs[2])[edge.index]);
    return key;
  }

 private:
  const std::vector<std::string_view>& strings_at(const Edge& edge) {
    const GraphNode* node = main_.find(edge.node);
    const auto [entry, is_new] = strings_.try_emplace(node);
    if (is_new && node != nullptr && node->is_constant()) entry->second = tensorflow::strings_of(*node);
    return entry->second;
  }

  const Function& main_;
  std::map<const GraphNode*, std::vector<std::string_view>> strings_;
};

VariableKeys keys_of_saver(const tensorflow::StoredGraph& stored, const Function& main) {
  VariableKeys keys;
  RestoredKeys restored(main);
  for (const GraphNode* node : ancestors(main, {{.node = stored.restore_node(), .control = true}})) {
    if (node->op != "Assign" && node->op != "AssignVariableOp") continue;
    const std::vector<Edge> inputs = node->inputs();
    if (inputs.size() != 2) continue;
    if (auto key = restored.key_along(inputs[1])) keys[main.find(inputs[0].node)] = std::move(*key);
  }
  // A variable that the saver does not restore is looked for under its own name, unless that is another's key.
  std::set<std::string> taken;
  for (const auto& [node, key] : keys) taken.insert(key.name);
  for (const GraphNode& node : main.nodes) {
    const std::string name(node.is_variable() ? node.name : "");
    if (!name.empty() && !taken.contains(name)) keys.try_emplace(&node, VariableKey{name});
  }
  return keys;
}

// `table` is the name of a node or an argument of the function.
std::optional<TableKeys> keys_imported_into(std::string_view table, const Function& function, const GraphNode& node) {
  const std::vector<Edge> inputs = node.op.starts_with("LookupTableImport") ? node.inputs() : std::vector<Edge>();
  if (inputs.size() != 3 || inputs[0].node != table) return std::nullopt;
  RestoredKeys restored(function);
  const std::optional<VariableKey> keys = restored.key_along(inputs[1]);
  const std::optional<VariableKey> values = restored.key_along(inputs[2]);
  return keys && values ? std::optional(TableKeys{keys->name, values->name}) : std::nullopt;
}

}  // namespace

std::optional<TableKeys> find_table_keys(const tensorflow::StoredGraph& stored, const tensorflow::GraphDef& graph,
                                         const GraphNode& table) {
  for (const GraphNode* node : ancestors(graph.main(), {{.node = stored.restore_node(), .control = true}})) {
    if (auto keys = keys_imported_into(table.name, graph.main(), *node)) return keys;
    // TF2 restores in a function.
    const std::optional<Attribute> called = node->op.ends_with("PartitionedCall") ? node->attribute("f") : std::nullopt;
    const Function* function = called ? graph.function(called->function()) : nullptr;
    const std::vector<Edge> inputs = node->inputs();
    const auto position = static_cast<std::size_t>(std::ranges::find(inputs, table.name, &Edge::node) - inputs.begin());
    if (function == nullptr || position >= std::min(inputs.size(), function->arguments.size())) continue;
    for (const GraphNode& inner : function->nodes) {
      if (auto keys = keys_imported_into(function->arguments[position], *function, inner)) return keys;
    }
  }
  return std::nullopt;
}

VariableKeys find_variable_keys(const tensorflow::StoredGraph& stored, const tensorflow::GraphDef& graph) {
  return stored.has_objects() ? keys_of_captures(stored, graph.main()) : keys_of_saver(stored, graph.main());
}

}  // namespace weightmap::converter::lowering::tf
