#pragma once

#include "tests/support/graph_builder.h"

namespace weightmap::test {

/// Builds the terms of one Lengths over one value. Each function returns a term's position.
struct Terms {
  GraphBuilder& graph;
  int source;
  schema::LengthsT table{};

  int add(schema::TermKind kind, std::int64_t first, int second) {
    table.terms.emplace_back(first, second, kind);
    return static_cast<int>(table.terms.size()) - 1;
  }
  int number(std::int64_t value) { return add(schema::TermKind::number, value, 0); }
  int axis(int position) { return add(schema::TermKind::axis, 0, position); }
  int with(schema::TermKind kind, int term, std::int64_t value) { return add(kind, term, number(value)); }
  int vector(const std::vector<int>& elements) {
    table.elements = elements;
    return graph.add(table, {source});
  }
};

}  // namespace weightmap::test
