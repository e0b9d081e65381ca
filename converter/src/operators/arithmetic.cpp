#include "converter/src/operators/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "schema/operations.h"

namespace weightmap::converter::lowering {
namespace {

Value retyped(Value x, DType dtype) {
  x.dtype = dtype;
  return x;
}

Value emit_cast(const Value& x, DType dtype) {
  // An id past 32 bits must not pass through an int32 unnoticed.
  const bool narrows = exceeds_int32(x.dtype) && dtype == DType::i32 && x.graph->may_be_wide(x);
  if (is_integer(x.dtype) == is_integer(dtype) && !narrows) return retyped(x, dtype);
  schema::CastT table;
  table.to_int = is_integer(dtype);
  table.wide = dtype == DType::i64 && x.dtype == DType::f32 && !x.graph->can_read(x);
  const Value result = emit(table, x, {}, dtype, lengths_of(x));
  return table.to_int && !narrows ? follow_truncation(result, x) : result;
}

// The graph's ints are signed and 32 bits wide, and stop at an overflow, where these types would wrap around.
void refuse_wrapping(DType dtype) {
  if (is_integer(dtype) && dtype != DType::i32 && dtype != DType::i64) refuse("it computes in ", dtype);
}

void refuse_ragged_floats(DType dtype, bool ragged) {
  if (ragged && is_float(dtype)) refuse("it computes with floats in rows of different lengths");
}

// Rows hold no floats, so their truth values are integers.
DType held_as(DType dtype, bool ragged) {
  refuse_ragged_floats(dtype, ragged);
  return ragged && dtype == DType::boolean ? DType::i32 : dtype;
}

Length broadcast_axis(const Length& a, const Length& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  // Either may turn out to be 1, and a declared length may change in a stream, so only a number tells the result.
  if (a.number() || b.number()) return a.number() ? a : b;
  const bool a_decides = a.known().value_or(1) != 1 || b.known() == 1;
  return Length::opaque(a_decides ? a.known() : b.known());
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
  if (x.dtype == DType::string || dtype == DType::string) refuse("it needs ", dtype, ", but gets ", x.dtype);
  refuse_ragged_floats(dtype, x.ragged);
  if (dtype == DType::boolean) return binary(BinaryFunction::not_equal, x, 0);
  if (x.dtype == DType::boolean) return emit_cast(x, dtype);
  if (dtype == DType::u8) return retyped(binary(BinaryFunction::modulo, emit_cast(x, DType::i32), 256), dtype);
  refuse_wrapping(dtype);
  return emit_cast(x, dtype);
}

Value unary(const Value& x, const Unary& function) {
  if (function.function == UnaryFunction::identity) return x;
  const Value operand = schema::keeps_ints(function.function) && is_integer(x.dtype) ? x : as_float(x);
  refuse_wrapping(operand.dtype);
  return follow_unary(emit(function.table(), operand, {}, operand.dtype, lengths_of(x)), function.function, operand);
}

DType promoted(DType a, DType b) {
  if ((a == DType::string) != (b == DType::string)) refuse("it mixes strings and numbers");
  if (a == b || b == DType::boolean) return a;
  if (a == DType::boolean) return b;
  if (a == DType::f32 || b == DType::f32) return DType::f32;
  return std::max(dtype_size(a), dtype_size(b)) > sizeof(std::int32_t) ? DType::i64 : DType::i32;
}

Lengths broadcast(const Lengths& a, const Lengths& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Lengths lengths = a;
  auto length = lengths.end() - std::ssize(b);
  for (const Length& other : b) {
    const std::int64_t first = length->known().value_or(1);
    const std::int64_t second = other.known().value_or(1);
    if (first != 1 && second != 1 && first != second) {
      refuse("shapes ", shape_text(known_shape(a)), " and ", shape_text(known_shape(b)), " do not broadcast");
    }
    *length = broadcast_axis(*length, other);
    ++length;
  }
  return lengths;
}

Value binary(BinaryFunction function, const Value& a, const Value& b) {
  DType dtype = promoted(a.dtype, b.dtype);
  const bool compares = schema::is_comparison(function);
  const bool chooses = function == BinaryFunction::minimum || function == BinaryFunction::maximum;
  if (dtype == DType::string && function != BinaryFunction::equal && function != BinaryFunction::not_equal) {
    refuse("it applies ", schema::EnumNameBinaryFunction(function), " to strings");
  }
  if (function == BinaryFunction::divide || function == BinaryFunction::atan2) dtype = DType::f32;
  if (function == BinaryFunction::power && dtype != DType::f32) function = BinaryFunction::integer_power;
  if (!compares && !chooses) {
    if (dtype == DType::boolean) refuse("it does arithmetic on truth values");
    refuse_wrapping(dtype);
  }
  schema::BinaryT table;
  table.function = function;
  const DType held = held_as(dtype, a.ragged || b.ragged);
  const Value left = cast(a, held);
  const Value right = cast(b, held);
  const Lengths lengths = broadcast(lengths_of(a), lengths_of(b));
  return follow_binary(emit(table, left, {right.id}, compares ? DType::boolean : dtype, lengths), function, left,
                       right);
}

Value binary(BinaryFunction function, const Value& a, double b) {
  const DType held = held_as(a.dtype, a.ragged);
  return binary(function, a, a.graph->scalar(b, is_integer(held) && b == std::trunc(b) ? held : DType::f32));
}

Value select(const Value& condition, const Value& a, const Value& b) {
  const DType dtype = promoted(a.dtype, b.dtype);
  const Value truth = as_truth(condition);
  const DType held = held_as(dtype, condition.ragged || a.ragged || b.ragged);
  const Value first = cast(a, held);
  const Value second = cast(b, held);
  const Lengths lengths = broadcast(lengths_of(condition), broadcast(lengths_of(a), lengths_of(b)));
  return follow_select(emit(schema::SelectT(), truth, {first.id, second.id}, dtype, lengths), truth, first, second);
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
  Lengths shape = lengths_of(x);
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
  const DType dtype = schema::gives_positions(function) ? DType::i32 : operand.dtype;
  return follow_reduction(emit(table, operand, {}, dtype, shape), function, operand);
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
