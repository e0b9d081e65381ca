// A planning function per operation of schema/graph.fbs. Each checks its inputs' types and shapes, and adds steps.
#pragma once

#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

/// Plans the planner's current operation.
void plan_operation(Planner& planner);

void plan(Planner& planner, const schema::Dense& dense);
void plan(Planner& planner, const schema::MatMul& matmul);
void plan(Planner& planner, const schema::Conv& conv);
void plan(Planner& planner, const schema::DepthwiseConv& conv);
void plan(Planner& planner, const schema::ConvTranspose& conv);
void plan(Planner& planner, const schema::Pool& pool);
void plan(Planner& planner, const schema::Resize& resize);
void plan(Planner& planner, const schema::ScaleShift& scale_shift);
void plan(Planner& planner, const schema::LayerNorm& norm);
void plan(Planner& planner, const schema::Softmax& softmax);
void plan(Planner& planner, const schema::Unary& unary);
void plan(Planner& planner, const schema::Binary& binary);
void plan(Planner& planner, const schema::Select& select);
void plan(Planner& planner, const schema::Cast& cast);
void plan(Planner& planner, const schema::Reduce& reduce);
void plan(Planner& planner, const schema::Reshape& reshape);
void plan(Planner& planner, const schema::Transpose& transpose);
void plan(Planner& planner, const schema::Slice& slice);
void plan(Planner& planner, const schema::Pad& pad);
void plan(Planner& planner, const schema::Tile& tile);
void plan(Planner& planner, const schema::Concat& concat);
void plan(Planner& planner, const schema::Gather& gather);
void plan(Planner& planner, const schema::Positions& positions);
void plan(Planner& planner, const schema::Recurrent& recurrent);

// Pieces that several operations share.

/// Returns the source itself if there is nothing to add.
Value pad(Planner& planner, const Padding& padding);

/// Repeats each cell `factors[axis]` times along each axis.
Value repeat_cells(Planner& planner, const Value& x, const Shape& factors);

/// The shape that `a` and `b` broadcast to.
Shape broadcast_shapes(const Planner& planner, const Shape& a, const Shape& b);

/// Applies an epilogue as a pass of its own, with channels on the last axis.
void run_epilogue(const Context& context, const kernels::Epilogue& epilogue, const float* input, float* output,
                  const Shape& shape);

inline kernels::Activation activation_of(const schema::Unary& unary) {
  return {unary.function(), unary.alpha(), unary.beta(), unary.gamma()};
}

inline constexpr int kAnyRank = schema::kMaxGraphRank;

}  // namespace weightmap::executor
