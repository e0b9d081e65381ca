// Which operations carry strings and 64-bit integers, and how a graph holds constants of those.
#pragma once

#include <span>
#include <string>

#include "converter/src/graph/mutable_graph.h"

namespace weightmap::converter::lowering {

/// Whether the cells of that input reach the result as they are.
bool moves_cells(schema::Kind kind, std::size_t input);

/// The operation that gives these elements.
MutableGraph::Operation literal_operation(std::span<const std::string> elements, const Shape& shape);
MutableGraph::Operation literal_operation(const Integers& elements, const Shape& shape);

}  // namespace weightmap::converter::lowering
