// Whether a run may be cut along the batch or along time without changing its result.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/src/planner/plan.h"
#include "schema/graph_generated.h"

namespace weightmap::executor {

/// True if no example affects another, and every output has the examples on axis 0. The batch must be 2 or more.
bool examples_are_independent(const schema::Graph& graph, const Plan& plan);

/// Whether padding by these amounts for each axis is in front only on just one of them.
bool is_causal(std::span<const std::int32_t> before, std::span<const std::int32_t> after);

/// The operations with a memory of earlier steps that an input leads to.
struct InputReach {
  bool recurrence = false;      ///< Its steps or its mask.
  bool causal_padding = false;  ///< A Pad or a window whose padding `is_causal`.
};

/// For each input. One with fewer than two axes reaches nothing.
std::vector<InputReach> reach_of_inputs(const schema::Graph& graph);

struct StreamTrace {
  std::string obstacle;  ///< Why chunks would not give what the whole gives, or empty.
  Histories histories;
  Index common_inner = 1;  ///< As `Tracer` has it.
};

/// Follows axis 1 of the `sequences`, which in the plan have the same number of periods, and more than one.
StreamTrace trace_stream(const schema::Graph& graph, const Plan& plan, const std::vector<bool>& sequences,
                         Index period = 1);

/// A number of steps that is long enough as a period, whichever of the windows' axes is time. 1 if that is too large.
Index common_stride(const schema::Graph& graph);

}  // namespace weightmap::executor
