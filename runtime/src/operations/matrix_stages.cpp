#include "runtime/src/operations/matrix_stages.h"

#include "runtime/src/planner/strided.h"

namespace weightmap::executor {
namespace {

/// Another input of a stage, broadcast to the matrices.
class StageOperand {
 public:
  /// This one stands for the rows themselves.
  StageOperand() = default;

  StageOperand(const PlannedValue& value, const Shape& shape)
      : buffer_(value.buffer),
        row_stride_(broadcast_stride(value.shape, shape.rank() - 2, shape.rank())),
        step_(broadcast_stride(value.shape, shape.rank() - 1, shape.rank())) {
    for (int axis = 0; axis < shape.rank() - 2; ++axis) {
      matrices_.add_axis(shape[axis], {broadcast_stride(value.shape, axis, shape.rank())});
    }
  }

  [[nodiscard]] kernels::Operand at(const StepContext& context, Index matrix, Range rows, kernels::Operand own) const {
    if (buffer_ == Buffer{}) return own;
    const float* first = context.data(buffer_) + rows.begin * row_stride_;
    matrices_.for_each({matrix, matrix + 1}, [&](const auto& offsets) { first += offsets[0]; });
    return {first, row_stride_, step_};
  }

 private:
  Buffer buffer_{};
  StridedLoop<1> matrices_;
  Index row_stride_ = 0;
  Index step_ = 0;
};

void add_stage(Planner& planner, std::size_t position, Cost passes, MatrixRows::Stage stage) {
  Producer& producer = *planner.matrix_producer(position);
  producer.matrices->stages.push_back(std::move(stage));
  producer.work.cost += passes * elementwise_cost(planner.shape(position).count());
  planner.fuse_into(position);
}

/// Joins an operation whose inputs are broadcast together. It calls `combine(context, operands, values, rows)`.
template <std::size_t kInputs, typename Combine>
bool join_broadcast(Planner& planner, const Shape& shape, const Combine& combine) {
  std::size_t own = 0;
  while (own < kInputs && (planner.matrix_producer(own) == nullptr || planner.shape(own) != shape)) ++own;
  for (std::size_t i = 0; i < kInputs; ++i) {
    if (own == kInputs || planner.is_int(i)) return false;
  }
  std::array<StageOperand, kInputs> inputs;
  for (std::size_t i = 0; i < kInputs; ++i) {
    if (i == own) continue;
    const PlannedValue value = planner.floats(i);
    planner.matrix_producer(own)->reads.push_back(value.buffer);
    inputs[i] = {value, shape};
  }
  add_stage(planner, own, 1,
            [=, columns = shape.back()](const StepContext& context, Index matrix, Range rows, float* values) {
              std::array<kernels::Operand, kInputs> operands;
              for (std::size_t i = 0; i < kInputs; ++i)
                operands[i] = inputs[i].at(context, matrix, rows, {values, columns});
              combine(context, operands, values, rows.size(), columns);
            });
  return true;
}

}  // namespace

bool join_unary(Planner& planner, const kernels::Activation& activation) {
  if (planner.matrix_producer(0) == nullptr) return false;
  add_stage(planner, 0, 2,
            [=, columns = planner.shape(0).back()](const StepContext& context, Index, Range rows, float* values) {
              context.kernels.unary(activation, values, values, rows.size() * columns);
            });
  return true;
}

bool join_softmax(Planner& planner, bool logarithm) {
  if (planner.matrix_producer(0) == nullptr) return false;
  add_stage(planner, 0, 3,
            [=, columns = planner.shape(0).back()](const StepContext& context, Index, Range rows, float* values) {
              context.kernels.softmax(logarithm, values, values, rows.size(), columns);
            });
  return true;
}

bool join_binary(Planner& planner, schema::BinaryFunction function, const Shape& shape) {
  return join_broadcast<2>(planner, shape,
                           [=](const StepContext& context, const auto& x, float* values, Index rows, Index columns) {
                             context.kernels.binary(function, x[0], x[1], values, rows, columns);
                           });
}

bool join_select(Planner& planner, const Shape& shape) {
  return join_broadcast<3>(planner, shape,
                           [](const StepContext& context, const auto& x, float* values, Index rows, Index columns) {
                             context.kernels.select(x[0], x[1], x[2], values, rows, columns);
                           });
}

bool join_reshape(Planner& planner, const Shape& shape) {
  const Shape& own = planner.shape(0);
  if (planner.matrix_producer(0) == nullptr || shape.rank() < 2 || shape.back() != own.back() ||
      shape[shape.rank() - 2] != own[own.rank() - 2]) {
    return false;
  }
  planner.fuse_into(0, shape);
  return true;
}

}  // namespace weightmap::executor
