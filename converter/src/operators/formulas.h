// Elementwise functions that take several operations.
#pragma once

#include <vector>

#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {

Value tangent(const Value& x);
Value logarithm(const Value& x, double base);
Value round_toward_zero(const Value& x);
/// log(exp(a) + exp(b)), without overflow.
Value log_add_exp(const Value& a, const Value& b);
Value is_nan(const Value& x);
Value is_infinite(const Value& x);
Value is_finite(const Value& x);
Value logical_xor(const Value& a, const Value& b);
/// a / b, and 0 where b is 0.
Value divide_no_nan(const Value& a, const Value& b);
/// Of one or more terms.
Value sum_of(const std::vector<Value>& terms);
/// max(min(x, high), low)
Value clamp(const Value& x, const Value& low, const Value& high);
/// As `select`, except that a vector of conditions chooses along the first axis, as in TensorFlow 1.
Value select_rows(Value condition, const Value& a, const Value& b);
/// The choice whose condition is the first to hold, or else `otherwise`.
Value select_first(const std::vector<Value>& conditions, const std::vector<Value>& choices, Value otherwise);

}  // namespace weightmap::converter::lowering
