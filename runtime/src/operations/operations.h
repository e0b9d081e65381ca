// What each row of schema/operations.h needs of the runtime. Both functions go in its family's file, and the link
// fails without either.
#pragma once

#include "runtime/src/operations/tracer.h"
#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

// `plan` checks the types and shapes of the operation's inputs, and adds its steps.
// `follow` is its rule for cutting a run along the batch or along time: see tracer.h.
#define WEIGHTMAP_ROW(Name, ...)                    \
  void plan(Planner& planner, const schema::Name&); \
  Followed follow(Tracer& tracer, const schema::Name&);
WEIGHTMAP_OPERATIONS(WEIGHTMAP_ROW)
#undef WEIGHTMAP_ROW

/// Checks every type and shape, and throws at the first misfit. Allocates nothing that grows with the shapes.
/// `model` may be null if the graph has no constants.
Plan make_plan(const Model* model, const schema::Graph& graph, std::span<const Shape> input_shapes, bool streaming,
               const Staging& staging = {}, const Histories& histories = {});

/// Applies the rule of the tracer's current operation.
Followed follow_operation(Tracer& tracer);

// Pieces that several operations share.

/// Returns the source itself if there is nothing to add.
PlannedValue pad(Planner& planner, const DeferredPad& padding);

/// The whole of a DepthwiseConv with that kernel, which is in float32.
void plan_depthwise(Planner& planner, const schema::Window& window, const PlannedValue& kernel);

struct StridedCopy;
/// Adds a step that copies from `x` to `y`.
void add_copy(Planner& planner, const PlannedValue& x, const PlannedValue& y, const StridedCopy& copy);

/// Repeats each cell `factors[axis]` times along each axis.
PlannedValue repeat_cells(Planner& planner, const PlannedValue& x, const Shape& factors);

/// The shape that `a` and `b` broadcast to.
Shape broadcast_shapes(const Planner& planner, const Shape& a, const Shape& b);

/// Applies an epilogue as a pass of its own, with channels on the last axis.
void run_epilogue(const StepContext& context, const kernels::Epilogue& epilogue, const float* input, float* output,
                  const Shape& shape);

inline kernels::Activation activation_of(const schema::Unary& unary) {
  return {unary.function(), unary.alpha(), unary.beta(), unary.gamma()};
}

inline constexpr int kAnyRank = schema::kMaxGraphRank;

}  // namespace weightmap::executor
