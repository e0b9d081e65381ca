#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/layer_options.h"
#include "converter/src/operators/einsum.h"

namespace weightmap::converter::lowering::adapt {

std::pair<Value, Value> two_operands(OperatorCall& call) {
  const Operand& first = call.arguments.take(0, "x x1");
  return call.pair(first, call.arguments.take(1, "y x2"));
}

std::pair<Value, Value> two_choices(OperatorCall& call) {
  const Operand& first = call.arguments.take(1, "x x1");
  return call.pair(first, call.arguments.take(2, "y x2"));
}

Integers reduced_axes(OperatorCall& call, const Value& x) {
  return call.integers(1, "axis axes dim reduction_indices").value_or(count_from(0, x.rank()));
}

KeepDims keep_dims(OperatorCall& call, std::size_t position) {
  return call.arguments.flag(position, "keepdims keep_dims") ? KeepDims::yes : KeepDims::no;
}

KerasTensors identity(OperatorCall& call) { return {call.value(0, "x input variable")}; }

KerasTensors ensure_shape(OperatorCall& call) {
  call.arguments.take(1, "shape");
  return identity(call);
}

KerasTensors cast(OperatorCall& call) {
  call.arguments.ignore("dtype_hint");
  const Operand& operand = call.arguments.take(0, "x value");
  const Value x = call.value(operand);
  const DType dtype = call.dtype(1, "dtype").value_or(x.dtype);
  KerasTensor result = lowering::cast(x, dtype);
  if (dtype == x.dtype) result.same_as = operand.tensor;
  return {result};
}

KerasTensors clip(OperatorCall& call) {
  const Value x = call.value(0, "x t");
  const Operand& low = call.arguments.take(1, "clip_value_min x_min");
  const Operand& high = call.arguments.take(2, "clip_value_max x_max");
  const auto is_number = [](const Operand& bound) {
    return bound.kind == Operand::Kind::constant && bound.json().is_number();
  };
  if (x.dtype == DType::f32 && is_number(low) && is_number(high) && low.json().as_number() <= high.json().as_number()) {
    return {lowering::clip(x, low.json().as_number(), high.json().as_number())};
  }
  const Value cap = call.value(high, x.dtype);
  return {clamp(x, call.value(low, x.dtype), cap)};
}

KerasTensors where(OperatorCall& call) {
  const Value condition = call.value(0, "condition");
  const auto [a, b] = two_choices(call);
  return {select(condition, a, b)};
}

KerasTensors where_by_rows(OperatorCall& call) {
  const Value condition = call.value(0, "condition");
  const auto [a, b] = two_choices(call);
  return {select_rows(condition, a, b)};
}

KerasTensors bias_add(OperatorCall& call) {
  if (!call.text(2, "data_format", "NHWC").ends_with('C')) refuse("its data format is not supported");
  const Value x = call.value(0, "value");
  return {x + call.value(1, "bias")};
}

KerasTensors leaky_relu(OperatorCall& call) {
  return {
      lowering::unary(call.x(), keras_relu(call.quirks, call.number(1, "alpha negative_slope", 0.2), kInfinity, 0))};
}

KerasTensors one_hot(OperatorCall& call) {
  if (call.arguments.flag(kKeyword, "sparse")) refuse("its result is sparse");
  const Value ids = call.value(0, "x indices");
  const Value hits = lowering::one_hot(ids, call.integer(1, "depth num_classes"));
  const Value typed = lowering::cast(hits, call.dtype(kKeyword, "dtype").value_or(DType::f32));
  return {move_axis(typed, -1, call.integer(kKeyword, "axis", -1))};
}

KerasTensors float_mean(OperatorCall& call) {
  if (call.x().dtype != DType::f32) refuse("it averages integers");
  return reduce<R::mean>(call);
}

KerasTensors norm(OperatorCall& call) {
  const Value x = call.x();
  const json::Value& order = call.arguments.take(1, "ord").json();
  const Integers axes = call.integers(2, "axis").value_or(count_from(0, x.rank()));
  const KeepDims keep = keep_dims(call, 3);
  // Over two axes a number means a norm of matrices.
  const double power = order.is_number() && axes.size() == 1 ? order.as_number() : 0;
  if (power == 1) return {manhattan_norm(x, axes, keep)};
  if (power != 2 && !order.is_null() && order != "euclidean" && order != "fro") refuse("its order is not supported");
  return {euclidean_norm(x, axes, keep)};
}

KerasTensors moments(OperatorCall& call) {
  call.arguments.ignore("synchronized");
  const Value x = call.x();
  if (is_integer(x.dtype)) refuse("its operand holds integers, whose mean some releases round");
  const Integers axes = reduced_axes(call, x);
  const KeepDims keep = keep_dims(call, kKeyword);
  return {lowering::reduce(R::mean, x, axes, keep), variance(x, axes, keep)};
}

KerasTensors matmul(OperatorCall& call) {
  const auto either_flag = [&](std::string_view first, std::string_view second) {
    const bool transposed = call.arguments.flag(kKeyword, first);
    return call.arguments.flag(kKeyword, second) || transposed;
  };
  call.arguments.ignore("a_is_sparse b_is_sparse grad_a grad_b grad_x grad_y");
  Value a = call.value(0, "a x1");
  const Value b = call.value(1, "b x2");
  if (either_flag("transpose_a", "adjoint_a adj_x")) a = move_axis(a, -1, -2);
  const bool transpose_b = either_flag("transpose_b", "adjoint_b adj_y");
  if (b.rank() == 1) return {lowering::squeeze(lowering::matmul(a, expand(b, -1)), {-1})};
  return {lowering::matmul(a, b, transpose_b)};
}

KerasTensors tensordot(OperatorCall& call) {
  const Value a = call.value(0, "a x1");
  const Value b = call.value(1, "b x2");
  const json::Value& axes = call.arguments.take(2, "axes").json();
  if (axes.is_array()) {
    if (axes.as_array().size() != 2) refuse("its axes do not pair up");
    return {lowering::tensordot(a, integers_in(axes.as_array()[0]), b, integers_in(axes.as_array()[1]))};
  }
  const std::int64_t count = axes.as_integer();
  if (count < 0 || count > a.rank()) refuse("its axes do not pair up");
  return {lowering::tensordot(a, count_from(-count, 0), b, count_from(0, count))};
}

KerasTensors einsum(OperatorCall& call) {
  call.arguments.ignore("optimize");
  const std::string_view text = call.text(kKeyword, "equation subscripts");
  const std::vector<Value> operands = call.leading_values(call.arguments.positional_count());
  Integers ranks;
  for (const Value& operand : operands) ranks.push_back(operand.rank());
  return {lowering::einsum(parse_equation(text, ranks), operands)};
}

}  // namespace weightmap::converter::lowering::adapt
