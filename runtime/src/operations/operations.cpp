#include "runtime/src/operations/operations.h"

namespace weightmap::executor {

void plan_operation(Planner& planner) {
  const schema::Operation& operation = planner.operation();
  switch (operation.kind_type()) {
    case schema::Kind::Dense:
      return plan(planner, *operation.kind_as_Dense());
    case schema::Kind::MatMul:
      return plan(planner, *operation.kind_as_MatMul());
    case schema::Kind::Conv:
      return plan(planner, *operation.kind_as_Conv());
    case schema::Kind::DepthwiseConv:
      return plan(planner, *operation.kind_as_DepthwiseConv());
    case schema::Kind::ConvTranspose:
      return plan(planner, *operation.kind_as_ConvTranspose());
    case schema::Kind::Pool:
      return plan(planner, *operation.kind_as_Pool());
    case schema::Kind::Resize:
      return plan(planner, *operation.kind_as_Resize());
    case schema::Kind::ScaleShift:
      return plan(planner, *operation.kind_as_ScaleShift());
    case schema::Kind::LayerNorm:
      return plan(planner, *operation.kind_as_LayerNorm());
    case schema::Kind::Softmax:
      return plan(planner, *operation.kind_as_Softmax());
    case schema::Kind::Unary:
      return plan(planner, *operation.kind_as_Unary());
    case schema::Kind::Binary:
      return plan(planner, *operation.kind_as_Binary());
    case schema::Kind::Select:
      return plan(planner, *operation.kind_as_Select());
    case schema::Kind::Cast:
      return plan(planner, *operation.kind_as_Cast());
    case schema::Kind::Reduce:
      return plan(planner, *operation.kind_as_Reduce());
    case schema::Kind::Reshape:
      return plan(planner, *operation.kind_as_Reshape());
    case schema::Kind::Transpose:
      return plan(planner, *operation.kind_as_Transpose());
    case schema::Kind::Slice:
      return plan(planner, *operation.kind_as_Slice());
    case schema::Kind::Pad:
      return plan(planner, *operation.kind_as_Pad());
    case schema::Kind::Tile:
      return plan(planner, *operation.kind_as_Tile());
    case schema::Kind::Concat:
      return plan(planner, *operation.kind_as_Concat());
    case schema::Kind::Gather:
      return plan(planner, *operation.kind_as_Gather());
    case schema::Kind::Positions:
      return plan(planner, *operation.kind_as_Positions());
    case schema::Kind::Recurrent:
      return plan(planner, *operation.kind_as_Recurrent());
    case schema::Kind::NONE:
      planner.refuse("it has no kind");
  }
}

}  // namespace weightmap::executor
