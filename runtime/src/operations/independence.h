// Whether a run may be cut along the batch or along time without changing its result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/src/planner/plan.h"
#include "schema/graph_generated.h"

namespace weightmap::executor {

/// True if no example affects another, and every output has the examples on axis 0. The batch must be 2 or more.
bool examples_are_independent(const schema::Graph& graph, const Plan& plan);

/// For each input, whether it is a sequence: whether its axis 1 leads to the steps of a recurrent operation.
std::vector<bool> sequence_inputs(const schema::Graph& graph);

/// Why a sequence fed in chunks would not give what the whole gives, if so. The sequences must have 2 or more steps.
std::optional<std::string> obstacle_to_streaming(const schema::Graph& graph, const Plan& plan);

}  // namespace weightmap::executor
