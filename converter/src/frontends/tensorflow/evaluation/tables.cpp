#include "converter/src/frontends/tensorflow/evaluation/tables.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include "converter/src/frontends/tensorflow/evaluation/scope.h"
#include "converter/src/frontends/tensorflow/walks.h"
#include "converter/src/graph/derived.h"
#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering::tf {
namespace {

bool is_item(DType dtype) { return dtype == DType::string || is_integer(dtype); }

std::size_t size_of_column(const Column& column) {
  return std::visit([](const auto& items) { return items.size(); }, column);
}

Column saved_column(const Program& program, const std::string& key, DType dtype) {
  if (dtype == DType::string) return program.saved_strings(key).elements;
  return read_integers(program.saved_tensor(key));
}

}  // namespace

Table::Table(Context& context, const GraphNode& node)
    : context_(context),
      node_(node),
      key_dtype_(Attributes(node).dtype("key_dtype")),
      value_dtype_(Attributes(node).dtype("value_dtype")) {
  if (!is_item(key_dtype_)) refuse("its keys are of ", key_dtype_);
}

// For a table that no init op has filled.
void Table::find_contents() {
  const Program& program = context_.program;
  context_.count_work(program.main().nodes.size());
  if (is_mutable()) {
    const std::optional<TableKeys> saved = find_table_keys(program.stored(), program.graph(), node_);
    if (!saved) refuse("no checkpoint holds the contents of its table ", quote(node_.name));
    return fill([this, &program, keys = *saved] {
      Entries entries{saved_column(program, keys.keys, key_dtype_)};
      if (is_item(value_dtype_)) {
        entries.values = saved_column(program, keys.values, value_dtype_);
      } else {
        entries.numbers = read_numbers(program.saved_tensor(keys.values));
      }
      return entries;
    });
  }
  // Whoever loads a frozen graph or a checkpoint runs these nodes by name.
  Scope scope(context_, program.main());
  Readers readers = readers_in(program.main());
  for (const Reader& reader : readers[&node_]) {
    if (reader.node->op.starts_with("InitializeTable") || reader.node->op.starts_with("LookupTableImport")) {
      scope.evaluate({.node = reader.node->name, .control = true});
    }
  }
}

const Entries& Table::entries() {
  if (entries_) return *entries_;
  if (fills_.empty() && !refused_writer_) find_contents();
  if (refused_writer_) throw InheritedRefusal{refused_writer_};
  if (fills_.empty()) refuse("nothing fills its table ", quote(node_.name));
  Entries entries = fills_.back()();
  for (std::size_t i = 0; i + 1 < fills_.size(); ++i) {
    if (fills_[i]() != entries) refuse("its table ", quote(node_.name), " is filled in two different ways");
  }
  const std::size_t count = is_item(value_dtype_) ? size_of_column(entries.values) : entries.numbers.size();
  if (size_of_column(entries.keys) != count) refuse("its table does not have one value for each key");
  return entries_.emplace(std::move(entries));
}

std::int64_t Table::size() {
  return std::visit([](const auto& keys) { return std::ssize(std::set(keys.begin(), keys.end())); }, entries().keys);
}

Value Table::find(const Value& keys, const Value& otherwise) {
  if (keys.dtype != key_dtype_ || otherwise.dtype != value_dtype_) refuse("its dtypes are not those of its table");
  GraphBuilder& graph = context_.graph;
  const Entries& all = entries();
  if (is_item(value_dtype_)) {
    if (!built_) built_ = hash_table(graph, all.keys, all.values);
    const Value found = look_up(*built_, keys, otherwise);
    return found.dtype == value_dtype_ ? found : cast(found, value_dtype_);
  }
  // The table gives positions among the numbers, and the one after them for an unknown key.
  const std::int64_t count = std::ssize(all.numbers);
  if (!built_) built_ = hash_table(graph, all.keys, count_from(0, count));
  const Value places = look_up(*built_, keys, graph.integers({count}, {}, DType::i64));
  const Value numbers = graph.literal(joined(all.numbers, {0}), {count + 1}, value_dtype_);
  const Value found = gather(numbers, places, 0, false);
  return select(binary(BinaryFunction::less, places, static_cast<double>(count)), found, otherwise);
}

Operand Tables::handle(const GraphNode& node) {
  if (!node.function.empty()) refuse("it makes a table inside a function");
  Table& table = tables_.try_emplace(context_.program.variable_identity(node), context_, node).first->second;
  return {std::make_shared<const TableHandle>(table)};
}

void Tables::assume_written_by(const GraphNode& node, const Results& inputs, const Operand& refused) {
  for (const char* reads : {"LookupTableFind", "LookupTableSize", "LookupTableExport"}) {
    if (node.op.starts_with(reads)) return;
  }
  for (const Operand& input : inputs) {
    const auto* handle = input.as<TableHandle>();
    if (handle != nullptr && (handle->table.is_mutable() || handle->table.fills_.empty())) {
      handle->table.refused_writer_ = std::make_shared<const Refusal>(Refusal{refused.refusal->reason});
    }
  }
}

std::optional<Refusal> Tables::finish_run() const {
  for (const auto& [identity, table] : tables_) {
    if (table.entries_ && table.refused_writer_) return *table.refused_writer_;
  }
  return std::nullopt;
}

}  // namespace weightmap::converter::lowering::tf
