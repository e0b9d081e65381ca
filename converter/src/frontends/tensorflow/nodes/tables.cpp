// The nodes that make, fill and read lookup tables.
#include <string>
#include <utility>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/constants.h"
#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/graph/derived.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/table_file.h"

namespace weightmap::converter::lowering::tf {
namespace {

Table& table_input(NodeCall& call) {
  call.attributes.ignore({"Tout"});
  const auto* handle = call.operand(0).as<TableHandle>();
  if (handle == nullptr) refuse("its first input is no lookup table");
  return handle->table;
}

Results hash_table_node(NodeCall& call) {
  call.attributes.ignore({"container", "shared_name", "use_node_name_sharing", "key_dtype", "value_dtype"});
  return {call.context().tables.handle(call.node)};
}

Results changing_node(NodeCall& /*call*/) { refuse("it changes a lookup table"); }

Column constant_column(const Operand& operand) {
  if (const auto* strings = operand.as<StringConstant>()) return tensorflow::string_elements(strings->node);
  if (const auto* longs = operand.as<LongConstant>()) return read_integers(longs->tensor);
  return integers_in(operand.value);
}

Operand column_input(const NodeCall& call, std::size_t position, DType dtype) {
  if (dtype == DType::string && call.operand(position).as<StringConstant>() != nullptr) return call.operand(position);
  const Value column = call.input(position);
  if (column.dtype != dtype || !call.graph().can_read(column)) refuse("it fills a table from what is no constant");
  return call.dense(position);
}

Results fill_table_node(NodeCall& call) {
  Table& table = table_input(call);
  if (table.is_mutable() && !call.context().variables.is_loading()) return changing_node(call);
  const Operand keys = column_input(call, 1, table.key_dtype());
  const Operand values = column_input(call, 2, table.value_dtype());
  table.fill([keys, values] {
    Entries entries{constant_column(keys)};
    if (values.as<StringConstant>() != nullptr || is_integer(values.value.dtype)) {
      entries.values = constant_column(values);
    } else {
      entries.numbers = values.value.graph->read(values.value);
    }
    return entries;
  });
  return {};
}

/// Where in its file a table's keys and values stand.
struct TableFile {
  static constexpr std::int64_t kWholeLine = -2;
  static constexpr std::int64_t kLineNumber = -1;

  [[nodiscard]] std::vector<std::string_view> fields(const std::vector<std::string_view>& lines,
                                                     std::int64_t index) const {
    return index == kWholeLine ? lines : tensorflow::table_fields(lines, delimiter, index);
  }

  [[nodiscard]] Column column(const std::vector<std::string_view>& lines, std::int64_t index, DType dtype) const {
    if (index == kLineNumber) return count_from(offset, offset + std::ssize(lines));
    const std::vector<std::string_view> texts = fields(lines, index);
    if (dtype == DType::string) return std::vector<std::string>(texts.begin(), texts.end());
    Integers integers = tensorflow::table_integers(texts);
    if (dtype == DType::i64) return integers;
    for (std::int64_t& integer : integers) integer = narrow(narrow(integer) + offset);  // Only int32 gets it.
    return integers;
  }

  [[nodiscard]] Entries read(const Table& table, std::string_view text) const {
    const std::vector<std::string_view> lines = tensorflow::table_lines(text, line_count);
    Entries entries{column(lines, key_index, table.key_dtype())};
    if (table.value_dtype() == DType::f32) {
      entries.numbers = tensorflow::table_numbers(fields(lines, value_index));
    } else {
      entries.values = column(lines, value_index, table.value_dtype());
    }
    return entries;
  }

  std::int64_t key_index = 0;
  std::int64_t value_index = 0;
  std::int64_t line_count = -1;
  std::int64_t offset = 0;
  char delimiter = '\t';
};

Results fill_from_file_node(NodeCall& call) {
  Table& table = table_input(call);
  const std::string_view delimiter = call.attributes.text("delimiter", "\t");
  if (delimiter.size() != 1) refuse("its delimiter is not one byte");
  const TableFile file{call.attributes.integer("key_index"), call.attributes.integer("value_index"),
                       call.attributes.integer("vocab_size", -1), narrow(call.attributes.integer("offset", 0)),
                       delimiter[0]};
  for (const auto& [index, dtype] :
       {std::pair(file.key_index, table.key_dtype()), std::pair(file.value_index, table.value_dtype())}) {
    if (index < TableFile::kWholeLine || (index == TableFile::kLineNumber && dtype != DType::i64)) {
      refuse("it cannot read ", dtype, " from the column ", index);
    }
  }
  const auto* asset = call.operand(1).as<AssetPath>();
  if (asset == nullptr) refuse("its file is not among the assets of a SavedModel, and no other file is read");
  table.fill([&table, &program = call.context().program, file, name = asset->name] {
    try {
      return file.read(table, program.asset(name));
    } catch (const tensorflow::ParseError& error) {
      refuse("its table cannot be filled from the asset ", quote(name), ": ", error.what());
    }
  });
  return {};
}

Results find_in_table_node(NodeCall& call) {
  Table& table = table_input(call);
  const Value keys = call.input(1);
  return {table.find(keys, call.input(2))};
}

Results table_size_node(NodeCall& call) { return {call.graph().integers({table_input(call).size()}, {}, DType::i64)}; }

constexpr Rule kTableRules[] = {
    {"HashTable", hash_table_node},
    {"HashTableV2", hash_table_node},
    {"MutableHashTable", hash_table_node},
    {"MutableHashTableV2", hash_table_node},
    {"InitializeTable", fill_table_node},
    {"InitializeTableV2", fill_table_node},
    {"LookupTableImport", fill_table_node},
    {"LookupTableImportV2", fill_table_node},
    {"InitializeTableFromTextFile", fill_from_file_node},
    {"InitializeTableFromTextFileV2", fill_from_file_node},
    {"LookupTableInsert", changing_node},
    {"LookupTableInsertV2", changing_node},
    {"LookupTableRemoveV2", changing_node},
    {"LookupTableFind", find_in_table_node},
    {"LookupTableFindV2", find_in_table_node},
    {"LookupTableSize", table_size_node},
    {"LookupTableSizeV2", table_size_node},
};

}  // namespace

Rules table_rules() { return kTableRules; }

}  // namespace weightmap::converter::lowering::tf
