#include "converter/src/operators/formulas.h"

#include <cmath>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

Value tangent(const Value& x) {
  const Value sine = unary(x, UnaryFunction::sin);
  return sine / unary(x, UnaryFunction::cos);
}

Value logarithm(const Value& x, double base) { return unary(x, UnaryFunction::log) * (1 / std::log(base)); }

Value round_toward_zero(const Value& x) {
  if (is_integer(x.dtype)) return x;
  const Value magnitude = unary(unary(x, UnaryFunction::abs), UnaryFunction::floor);
  return magnitude * unary(x, UnaryFunction::sign);
}

Value log_add_exp(const Value& a, const Value& b) {
  const Value first = as_float(a);
  const Value gap = unary(first - b, UnaryFunction::abs);
  const Value excess = unary(unary(gap * -1, UnaryFunction::exp), UnaryFunction::log1p);
  const Value sum = binary(BinaryFunction::maximum, first, b) + excess;
  // Two equal infinities have no gap.
  const Value has_no_gap = is_nan(gap);
  return select(has_no_gap, first + b, sum);
}

Value is_nan(const Value& x) { return binary(BinaryFunction::not_equal, x, x); }

Value is_infinite(const Value& x) {
  return binary(BinaryFunction::equal, unary(as_float(x), UnaryFunction::abs), kInfinity);
}

Value is_finite(const Value& x) {
  return binary(BinaryFunction::less, unary(as_float(x), UnaryFunction::abs), kInfinity);
}

Value logical_xor(const Value& a, const Value& b) {
  const Value first = as_truth(a);
  return binary(BinaryFunction::not_equal, first, as_truth(b));
}

Value divide_no_nan(const Value& a, const Value& b) { return zero_unless(b, a / b); }

Value sum_of(const std::vector<Value>& terms) {
  if (terms.empty()) refuse("it has nothing to add");
  Value sum = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) sum = sum + terms[i];
  return sum;
}

Value clamp(const Value& x, const Value& low, const Value& high) {
  return binary(BinaryFunction::maximum, binary(BinaryFunction::minimum, x, high), low);
}

Value select_rows(Value condition, const Value& a, const Value& b) {
  const bool by_rows = condition.rank() == 1;
  while (by_rows && condition.rank() < a.rank()) condition = expand(condition, -1);
  return select(condition, a, b);
}

Value select_first(const std::vector<Value>& conditions, const std::vector<Value>& choices, Value otherwise) {
  if (conditions.size() != choices.size()) refuse("it needs one choice for each condition");
  for (std::size_t i = conditions.size(); i-- > 0;) otherwise = select(conditions[i], choices[i], otherwise);
  return otherwise;
}

}  // namespace weightmap::converter::lowering
