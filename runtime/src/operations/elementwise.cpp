// Unary, Binary, Select and Cast.
#include "runtime/src/operations/integers.h"
#include "runtime/src/operations/item_arithmetic.h"
#include "runtime/src/operations/matrix_stages.h"
#include "runtime/src/operations/operations.h"
#include "runtime/src/planner/strided.h"

namespace weightmap::executor {
namespace {

using schema::BinaryFunction;
using schema::UnaryFunction;

// A step on one thread, so `function` may throw.
template <typename From, typename To, typename Function>
void map_serially(Planner& planner, const Function& function) {
  const PlannedValue x = planner.value(0);
  const PlannedValue y = planner.output(x.shape, dtype_of<To>());
  planner.add_step({x.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    const From* from = context.data<From>(x.buffer);
    std::transform(from, from + x.shape.count(), context.data<To>(y.buffer), function);
  });
}

bool fuse_residual(Planner& planner) {
  if (planner.shape(0) != planner.shape(1)) return false;
  for (const std::size_t position : {1, 0}) {
    Producer* producer = planner.producer(position);
    if (producer == nullptr || producer->fusion.residual != Buffer{} || producer->fusion.activation) continue;
    producer->fusion.residual = planner.floats(1 - position).buffer;
    planner.fuse_into(position);
    return true;
  }
  return false;
}

/// The last of the `buffers` is the output. It calls `combine(operands, output, rows, columns)`.
template <std::size_t kArrays, typename Combine>
void combine_floats(const StepContext& context, const std::array<Buffer, kArrays>& buffers, StridedLoop<kArrays> loop,
                    const Combine& combine) {
  const auto columns = loop.take_inner();
  const auto rows = loop.take_inner();
  split_planes(context, loop, rows.length, columns.length,
               [&](const auto& offsets, Range row_range, Range column_range) {
                 const auto start = [&](std::size_t i) {
                   return context.data(buffers[i]) + offsets[i] + row_range.begin * rows.strides[i] +
                          column_range.begin * columns.strides[i];
                 };
                 std::array<kernels::Operand, kArrays - 1> operands;
                 for (std::size_t i = 0; i < operands.size(); ++i)
                   operands[i] = {start(i), rows.strides[i], columns.strides[i]};
                 combine(operands, start(kArrays - 1), row_range.size(), column_range.size());
               });
}

template <typename Result>
void combine_ints(Planner& planner, BinaryFunction function, const PlannedValue& a, const PlannedValue& b,
                  const Shape& shape) {
  const PlannedValue y = planner.output(shape, dtype_of<Result>());
  const auto loop = broadcast_loop<3>({a.shape, b.shape, shape});
  planner.add_step({a.buffer, b.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    loop.for_each({0, loop.count()}, [&](const auto& offsets) {
      context.data<Result>(y.buffer)[offsets[2]] =
          static_cast<Result>(apply(function, context.data<std::int32_t>(a.buffer)[offsets[0]],
                                    context.data<std::int32_t>(b.buffer)[offsets[1]]));
    });
  });
}

}  // namespace

Shape broadcast_shapes(const Planner& planner, const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    Index& length = result[axis + result.rank() - shorter.rank()];
    if (length != shorter[axis] && length != 1 && shorter[axis] != 1) {
      planner.reject(concat("shapes ", shape_text(a), " and ", shape_text(b), " do not broadcast"));
    }
    length = std::max(length, shorter[axis]);
  }
  return result;
}

void plan(Planner& planner, const schema::Unary& unary) {
  const kernels::Activation activation = activation_of(unary);
  const UnaryFunction function = activation.function;
  if (function == UnaryFunction::identity) return planner.set_output(planner.stored(0));
  if (function == UnaryFunction::fill) {
    const PlannedValue y = planner.output(planner.shape(0));
    return planner.add_step({y.buffer}, y, {}, [=](const StepContext& context) {
      std::fill_n(context.data(y.buffer), y.shape.count(), activation.alpha);
    });
  }
  if (planner.is_int(0) && keeps_ints(function)) {
    return map_serially<std::int32_t, std::int32_t>(planner, [=](std::int32_t x) { return apply(function, x); });
  }
  if (join_unary(planner, activation)) return;
  if (Producer* producer = planner.producer(0); producer != nullptr && !producer->fusion.activation) {
    producer->fusion.activation = activation;
    return planner.fuse_into(0);
  }
  const PlannedValue x = planner.floats(0);
  const PlannedValue y = planner.output(x.shape);
  const Cost cost = elementwise_cost(x.shape.count()) * (function == UnaryFunction::clip ? 1 : 2);
  planner.add_step({x.buffer, y.buffer}, y, {cost}, [=](const StepContext& context) {
    context.split(x.shape.count(), cost, [&](Range range) {
      context.kernels.unary(activation, context.data(x.buffer) + range.begin, context.data(y.buffer) + range.begin,
                            range.size());
    });
  });
}

Followed follow(Tracer& tracer, const schema::Unary& /*unary*/) {
  Trace x = tracer.trace(0);
  if (!x.has_axis()) return Trace{};
  x.state = Trace::present;  // Only `fill` gets an input whose elements must not be read.
  return x;
}

void plan(Planner& planner, const schema::Binary& binary) {
  const BinaryFunction function = binary.function();
  if (has_handles(planner)) return plan_item_binary(planner, function);
  const Shape shape = broadcast_shapes(planner, planner.shape(0), planner.shape(1));
  if (planner.is_int(0) && planner.is_int(1) && takes_ints(function)) {
    const auto combine = is_comparison(function) ? combine_ints<float> : combine_ints<std::int32_t>;
    return combine(planner, function, planner.value(0), planner.value(1), shape);
  }
  if (join_binary(planner, function, shape) || (function == BinaryFunction::add && fuse_residual(planner))) return;
  const PlannedValue a = planner.floats(0);
  const PlannedValue b = planner.floats(1);
  const PlannedValue y = planner.output(shape);
  const std::array buffers = {a.buffer, b.buffer, y.buffer};
  planner.add_step(
      buffers, y, {elementwise_cost(shape.count())},
      [function, buffers, loop = broadcast_loop<3>({a.shape, b.shape, shape})](const StepContext& context) {
        combine_floats(context, buffers, loop, [&](const auto& x, float* output, Index rows, Index columns) {
          context.kernels.binary(function, x[0], x[1], output, rows, columns);
        });
      });
}

Followed follow(Tracer& tracer, const schema::Binary& /*binary*/) { return tracer.broadcast(); }

void plan(Planner& planner, const schema::Select& /*select*/) {
  if (has_handles(planner)) return plan_item_select(planner);
  const Shape shape =
      broadcast_shapes(planner, planner.shape(0), broadcast_shapes(planner, planner.shape(1), planner.shape(2)));
  if (join_select(planner, shape)) return;
  const PlannedValue condition = planner.floats(0);
  const PlannedValue a = planner.value(1);
  const PlannedValue b = planner.value(2);
  planner.require(a.dtype == b.dtype, "it cannot choose between an int and a float");
  const PlannedValue y = planner.output(shape, a.dtype);
  const std::array buffers = {condition.buffer, a.buffer, b.buffer, y.buffer};
  planner.add_step(
      buffers, y, {elementwise_cost(shape.count())},
      [buffers, loop = broadcast_loop<4>({condition.shape, a.shape, b.shape, shape})](const StepContext& context) {
        combine_floats(context, buffers, loop, [&](const auto& x, float* output, Index rows, Index columns) {
          context.kernels.select(x[0], x[1], x[2], output, rows, columns);
        });
      });
}

Followed follow(Tracer& tracer, const schema::Select& /*select*/) { return tracer.broadcast(); }

void plan(Planner& planner, const schema::Cast& cast) {
  if (has_handles(planner) || cast.wide()) return plan_item_cast(planner, cast);
  if (cast.to_int() == planner.is_int(0)) return planner.set_output(planner.stored(0));
  if (cast.to_int()) return map_serially<float, std::int32_t>(planner, truncate_to_int);
  map_serially<std::int32_t, float>(planner, [](std::int32_t x) { return static_cast<float>(x); });
}

Followed follow(Tracer& tracer, const schema::Cast& /*cast*/) { return tracer.trace(0); }

}  // namespace weightmap::executor
