// Lookup tables from integers to numbers, as IntegerLookup makes. They never change once they are filled.
#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/frontends/tensorflow/walks.h"
#include "converter/src/operators/lookup.h"

namespace weightmap::converter::lowering::tf {
namespace {

struct HashTable : Opaque {
  HashTable(Scope& own_scope, const GraphNode& own_node) : scope(own_scope), node(own_node) {}

  Scope& scope;  ///< The main graph's, which outlives every other.
  const GraphNode& node;
  mutable std::optional<std::pair<Value, Value>> keys_and_values;
};

bool fills_table(const GraphNode& node) { return node.op == "LookupTableImportV2" || node.op == "InitializeTableV2"; }

/// A SavedModel runs these nodes when it is loaded. No output depends on them.
bool is_initializer(const Context& context, const GraphNode& node) {
  const auto called = node.op == "StatefulPartitionedCall" ? node.attribute("f") : std::nullopt;
  return fills_table(node) || (called && std::ranges::any_of(context.function(called->function()).nodes, fills_table));
}

const HashTable& table_input(const NodeCall& call) {
  const auto* table = call.operand(0).as<HashTable>();
  if (table == nullptr) refuse("its first input is no lookup table");
  return *table;
}

Results hash_table_node(NodeCall& call) {
  call.attributes.ignore({"container", "shared_name", "use_node_name_sharing", "key_dtype", "value_dtype"});
  if (&call.scope.function() != &call.context().program.main()) refuse("it makes a table inside a function");
  return {Operand(std::make_shared<const HashTable>(call.scope, call.node))};
}

Results fill_table_node(NodeCall& call) {
  call.attributes.ignore({"Tin", "Tout", "Tkey", "Tval"});
  const HashTable& table = table_input(call);
  if (table.keys_and_values) refuse("its table is filled twice");
  table.keys_and_values.emplace(call.input(1), call.input(2));
  return {};
}

Results find_in_table_node(NodeCall& call) {
  call.attributes.ignore({"Tin", "Tout"});
  const HashTable& table = table_input(call);
  if (!table.keys_and_values) {
    const Function& main = table.scope.function();
    call.context().count_work(main.nodes.size());
    Readers readers = readers_in(main);
    for (const Reader& reader : readers[&table.node]) {
      if (is_initializer(call.context(), *reader.node))
        table.scope.evaluate({.node = reader.node->name, .control = true});
    }
  }
  if (!table.keys_and_values) refuse("nothing fills its table from constants");
  return {look_up(table.keys_and_values->first, table.keys_and_values->second, call.input(1), call.input(2))};
}

constexpr Rule kTableRules[] = {
    {"HashTableV2", hash_table_node},
    {"InitializeTableV2", fill_table_node},
    {"LookupTableImportV2", fill_table_node},
    {"LookupTableFindV2", find_in_table_node},
};

}  // namespace

Rules table_rules() { return kTableRules; }

}  // namespace weightmap::converter::lowering::tf
