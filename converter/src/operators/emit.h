// For the files that wrap the graph's operations.
#pragma once

#include <optional>
#include <utility>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

inline std::int32_t id_of(const std::optional<Value>& value) { return value ? value->id : -1; }

inline std::vector<std::int32_t> narrow(const Integers& numbers) {
  std::vector<std::int32_t> narrowed;
  for (const std::int64_t number : numbers) narrowed.push_back(narrow(number));
  return narrowed;
}

/// An operation on `x` and the values with the ids `others`, with one result.
template <typename Table>
Value emit(Table table, const Value& x, const std::vector<std::int32_t>& others, DType dtype, Shape shape) {
  schema::KindUnion kind;
  kind.Set(std::move(table));
  return x.graph->operation(std::move(kind), joined({x.id}, others), dtype, {std::move(shape)}).front();
}

}  // namespace weightmap::converter::lowering
