#include "converter/src/operators/tables.h"

#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/item_checks.h"
#include "converter/src/operators/table_layout.h"

namespace weightmap::converter::lowering {
namespace {

DType column_dtype(const Column& column) {
  return std::holds_alternative<Integers>(column) ? DType::i64 : DType::string;
}

void expect_column_type(const Value& x, DType dtype) { (dtype == DType::string ? expect_strings : expect_integers)(x); }

}  // namespace

HashTable hash_table(GraphBuilder& graph, const Column& keys, const Column& values) {
  TableTensors tensors = lay_out_table(keys, values);
  const Value slots = graph.constant(std::move(tensors.slots), "table_slots");
  const Value entries = graph.constant(std::move(tensors.entries), "table_entries");
  return {slots, entries, column_dtype(keys), column_dtype(values)};
}

Value look_up(const HashTable& table, const Value& keys, const Value& otherwise) {
  expect_column_type(keys, table.key_dtype);
  expect_column_type(otherwise, table.value_dtype);
  if (otherwise.rank() > 0 || otherwise.ragged) {
    if (otherwise.rank() != keys.rank() || otherwise.ragged != keys.ragged) refuse("its defaults do not fit its keys");
    for (std::int64_t axis = 0; axis < keys.rank(); ++axis) same_length(keys.shape[axis], otherwise.shape[axis]);
  }
  return emit(schema::LookupT(), keys, {otherwise.id, table.slots.id, table.entries.id}, table.value_dtype,
              lengths_of(keys));
}

Value hash_bucket(const Value& x, std::int64_t buckets, std::optional<std::array<std::uint64_t, 2>> key) {
  expect_strings(x);
  if (buckets < 1) refuse("it has ", buckets, " buckets");
  schema::HashT table;
  table.buckets = buckets;
  if (key) {
    table.function = schema::HashFunction::siphash;
    table.key0 = key->front();
    table.key1 = key->back();
  }
  return emit(table, x, {}, DType::i64, lengths_of(x));
}

Value hashed_cross(const std::vector<Value>& features, std::int64_t buckets, std::optional<std::uint64_t> hash_key) {
  if (features.size() < (hash_key ? 1 : 2)) refuse("it has nothing to cross");
  if (buckets < 0) refuse("it has ", buckets, " buckets");
  schema::HashT table;
  table.function = schema::HashFunction::cross;
  table.key0 = hash_key.value_or(0);
  Value hash;
  Lengths lengths;
  for (const Value& feature : features) {
    expect_items(feature);
    if (&feature == &features.back()) table.buckets = buckets > 0 ? buckets : INT64_MAX;
    lengths = broadcast(lengths, lengths_of(feature));
    if (hash_key || &feature != &features.front()) {
      hash = emit(table, feature, {hash.id}, DType::i64, lengths);
    } else {
      hash = feature.dtype == DType::string ? emit(schema::HashT(), feature, {}, DType::i64, lengths) : feature;
    }
  }
  return hash;
}

Value require_that(const Value& x, const Value& condition, const Value& shown, std::string_view complaint) {
  expect_items(x);
  expect_items(shown);
  schema::RequireT table;
  table.complaint = checked_pattern(complaint);
  const Value truth = as_truth(condition);
  return emit(std::move(table), x, {truth.id, shown.id}, x.dtype,
              broadcast(lengths_of(x), broadcast(lengths_of(condition), lengths_of(shown))));
}

}  // namespace weightmap::converter::lowering
