// For the files that wrap the graph's operations.
#pragma once

#include <optional>
#include <utility>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

inline std::int32_t id_of(const std::optional<Value>& value) { return value ? value->id : -1; }

/// An operation on `x` and the values with the ids `others`, with one result of the lengths `result`.
/// `parameters` become `MutableGraph::Operation::lengths`.
template <typename Table>
Value emit(Table table, const Value& x, const std::vector<std::int32_t>& others, DType dtype, Lengths result,
           const Lengths& parameters = {}) {
  return x.graph
      ->add({.kind = kind_of(std::move(table)), .inputs = joined({x.id}, others), .lengths = parameters}, dtype,
            {std::move(result)})
      .front();
}

}  // namespace weightmap::converter::lowering
