// Operations that choose or accumulate elements by their position.
#pragma once

#include <vector>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/emit.h"

namespace weightmap::converter::lowering {

/// Running sums or products, as `options` says.
inline Value cumulative(const Value& x, std::int64_t axis, schema::CumulativeT options) {
  if (x.dtype != DType::f32 && x.dtype != DType::i32 && x.dtype != DType::i64) refuse("it computes in ", x.dtype);
  options.axis = narrow(x.axis(axis));
  return emit(options, x, {}, x.dtype, lengths_of(x));
}

/// The last axis of `ids` holds a position for each of the table's leading axes.
inline Value gather_nd(const Value& table, const Value& ids) {
  const std::int64_t depth = ids.length(-1);
  if (!is_integer(ids.dtype) || depth < 1 || depth > table.rank()) refuse("its indices do not fit its table");
  return emit(schema::GatherNdT(), table, {ids.id}, table.dtype,
              joined(lengths_of(ids, 0, ids.rank() - 1), lengths_of(table, depth, table.rank())));
}

/// The largest values along the last axis, largest first, and then their positions.
inline std::vector<Value> top_k(const Value& x, const Length& count) {
  Lengths lengths = lengths_of(x);
  schema::TopKT table;
  if (count != Length(x, -1)) {
    table.count = narrow(count.fixed());
    if (table.count < 1 || table.count > lengths.back().known().value_or(INT32_MAX))
      refuse("it takes the top ", table.count);
    lengths.back() = table.count;
  }
  return x.graph->add({kind_of(table), {x.id}}, {x.dtype, DType::i32}, {lengths, lengths});
}

}  // namespace weightmap::converter::lowering
