#include "converter/src/operators/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

Value retyped(Value x, DType dtype) {
  x.dtype = dtype;
  x.transposition.reset();
  return x;
}

Value emit_cast(const Value& x, DType dtype) {
  if (is_integer(x.dtype) == is_integer(dtype)) return retyped(x, dtype);
  schema::CastT table;
  table.to_int = is_integer(dtype);
  return emit(table, x, {}, dtype, x.shape);
}

// The graph's ints are signed and 32 bits wide, and stop at an overflow, where these types would wrap around.
void refuse_wrapping(DType dtype) {
  if (is_integer(dtype) && dtype != DType::i32 && dtype != DType::i64) refuse("it computes in ", dtype);
}

}  // namespace

schema::UnaryT Unary::table() const {
  schema::UnaryT table;
  table.function = function;
  table.alpha = static_cast<float>(alpha);
  table.beta = static_cast<float>(beta);
  table.gamma = static_cast<float>(gamma);
  return table;
}

Value cast(const Value& x, DType dtype) {
  if (x.dtype == dtype) return x;
  if (dtype == DType::boolean) return binary(BinaryFunction::not_equal, x, 0);
  if (x.dtype == DType::boolean) return emit_cast(x, dtype);
  if (dtype == DType::u8) return retyped(binary(BinaryFunction::modulo, emit_cast(x, DType::i32), 256), dtype);
  refuse_wrapping(dtype);
  return emit_cast(x, dtype);
}

Value unary(const Value& x, const Unary& function) {
  if (function.function == UnaryFunction::identity) return x;
  // Working under the transposition lets a channels-first model stay channels-last from end to end.
  if (x.transposition) return transpose(unary(x.transposition->source, function), x.transposition->order);
  const bool keeps_type = function.function >= UnaryFunction::negate && function.function <= UnaryFunction::sign;
  const Value operand = keeps_type && is_integer(x.dtype) ? x : as_float(x);
  refuse_wrapping(operand.dtype);
  return emit(function.table(), operand, {}, operand.dtype, x.shape);
}

DType promoted(DType a, DType b) {
  if (a == b || b == DType::boolean) return a;
  if (a == DType::boolean) return b;
  if (a == DType::f32 || b == DType::f32) return DType::f32;
  return std::max(dtype_size(a), dtype_size(b)) > sizeof(std::int32_t) ? DType::i64 : DType::i32;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape shape = a;
  auto length = shape.end() - std::ssize(b);
  for (const std::int64_t other : b) {
    if (*length != 1 && other != 1 && *length != kUnknown && other != kUnknown && *length != other) {
      refuse("shapes ", shape_text(a), " and ", shape_text(b), " do not broadcast");
    }
    if (other != 1) *length = *length == 1 ? other : same_length(*length, other);
    ++length;
  }
  return shape;
}

Value binary(BinaryFunction function, const Value& a, const Value& b) {
  if (a.transposition && b.transposition && a.transposition->order == b.transposition->order) {
    return transpose(binary(function, a.transposition->source, b.transposition->source), a.transposition->order);
  }
  DType dtype = promoted(a.dtype, b.dtype);
  const bool compares = function >= BinaryFunction::equal;
  const bool chooses = function == BinaryFunction::minimum || function == BinaryFunction::maximum;
  if (function == BinaryFunction::divide) dtype = DType::f32;
  if (function == BinaryFunction::power && dtype != DType::f32) refuse("it raises integers to a power");
  if (!compares && !chooses) {
    if (dtype == DType::boolean) refuse("it does arithmetic on truth values");
    refuse_wrapping(dtype);
  }
  schema::BinaryT table;
  table.function = function;
  const Value left = cast(a, dtype);
  Value result = emit(table, left, {cast(b, dtype).id}, compares ? DType::boolean : dtype, broadcast(a.shape, b.shape));
  if (function == BinaryFunction::multiply && a.elements.size() == 1 && b.elements.size() == 1) {
    result.elements = {a.elements.front().times(b.elements.front())};
  }
  return result;
}

Value binary(BinaryFunction function, const Value& a, double b) {
  return binary(function, a, a.graph->scalar(b, is_integer(a.dtype) && b == std::trunc(b) ? a.dtype : DType::f32));
}

Value select(const Value& condition, const Value& a, const Value& b) {
  const DType dtype = promoted(a.dtype, b.dtype);
  const Value truth = as_truth(condition);
  return emit(schema::SelectT(), truth, {cast(a, dtype).id, cast(b, dtype).id}, dtype,
              broadcast(condition.shape, broadcast(a.shape, b.shape)));
}

Value logical_and(const Value& a, const Value& b) {
  const Value first = as_truth(a);
  return binary(BinaryFunction::minimum, first, as_truth(b));
}

Value logical_or(const Value& a, const Value& b) {
  const Value first = as_truth(a);
  return binary(BinaryFunction::maximum, first, as_truth(b));
}

Value logical_not(const Value& x) { return binary(BinaryFunction::equal, x, 0); }

Value zero_unless(const Value& condition, const Value& x) { return select(condition, x, x.graph->scalar(0, x.dtype)); }

Value reduce(ReduceFunction function, const Value& x, const Integers& axes, KeepDims keep) {
  if (axes.empty()) return x;
  const Integers sorted = x.axes(axes);
  Shape shape = x.shape;
  for (auto axis = sorted.rbegin(); axis != sorted.rend(); ++axis) {
    shape[*axis] = 1;
    if (keep == KeepDims::no) shape.erase(shape.begin() + *axis);
  }
  Value operand = x;
  if (function == ReduceFunction::mean) operand = as_float(x);
  if (function == ReduceFunction::sum || function == ReduceFunction::product) {
    if (x.dtype == DType::boolean) operand = cast(x, DType::i32);
    refuse_wrapping(operand.dtype);
  }
  schema::ReduceT table;
  table.function = function;
  table.axes = narrow(sorted);
  table.keep_axes = keep == KeepDims::yes;
  return emit(table, operand, {}, function >= ReduceFunction::argmax ? DType::i32 : operand.dtype, shape);
}

Value any_along(const Value& x, const Integers& axes, KeepDims keep) {
  return reduce(ReduceFunction::maximum, as_truth(x), axes, keep);
}

Value all_along(const Value& x, const Integers& axes, KeepDims keep) {
  return reduce(ReduceFunction::minimum, as_truth(x), axes, keep);
}

Value variance(const Value& x, const Integers& axes, KeepDims keep) {
  const Value mean = reduce(ReduceFunction::mean, x, axes, KeepDims::yes);
  return reduce(ReduceFunction::mean, binary(BinaryFunction::squared_difference, x, mean), axes, keep);
}

Value unit_length(const Value& x, const Integers& axes, double smallest_norm) {
  const Value squares = reduce(ReduceFunction::sum, unary(as_float(x), UnaryFunction::square), axes, KeepDims::yes);
  return x / clip(unary(squares, UnaryFunction::sqrt), smallest_norm, kInfinity);
}

}  // namespace weightmap::converter::lowering
