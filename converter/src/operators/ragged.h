// Between arrays and ragged values, whose cells hold rows of strings or integers: see `Value::ragged`.
#pragma once

#include <optional>

#include "converter/src/operators/emit.h"
#include "converter/src/operators/item_checks.h"

namespace weightmap::converter::lowering {

/// Makes rows of the last axis.
inline Value to_ragged(const Value& x) {
  expect_dense(x);
  expect_items(x);
  return emit(schema::ToRaggedT(), x, {}, x.dtype, lengths_of(x, 0, x.axis(-1)));
}

/// Makes a last axis of the rows, which are cut, or filled up with the scalar `fill`. Without a `length` it has that of
/// the longest row in the whole batch, and a run in which all rows are empty fails.
inline Value to_dense(const Value& ragged, const Value& fill, std::optional<std::int64_t> length) {
  expect_ragged(ragged);
  expect_items(ragged);
  (ragged.dtype == DType::string ? expect_strings : expect_integers)(fill);
  expect_dense(fill);
  fill.expect_rank(0);
  if (length.value_or(1) < 1) refuse("it cuts its rows to a length of ", length.value_or(1));
  schema::ToDenseT table;
  table.length = narrow(length.value_or(0));
  return emit(table, ragged, {fill.id}, ragged.dtype,
              joined(lengths_of(ragged), {length ? Length(*length) : Length::opaque()}));
}

inline Value row_lengths(const Value& ragged) {
  expect_ragged(ragged);
  return emit(schema::RowLengthsT(), ragged, {}, DType::i64, lengths_of(ragged));
}

}  // namespace weightmap::converter::lowering
