// Which of a graph's tensors are only ever read as matrices of weights.
#pragma once

#include <vector>

#include "converter/src/graph/mutable_graph.h"
#include "converter/src/graph/tensor_use.h"

namespace weightmap::converter::lowering {

/// For each value, a use with only `matrix_columns` and `by_rows` set.
std::vector<TensorUse> matrix_uses(const MutableGraph& graph);

}  // namespace weightmap::converter::lowering
