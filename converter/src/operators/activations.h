// Activations that take parameters or several operations.
#pragma once

#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {

inline constexpr Unary kRelu{UnaryFunction::clip, 0, kInfinity};
inline constexpr Unary kRelu6{UnaryFunction::clip, 0, 6};
inline constexpr Unary kElu{UnaryFunction::elu, 1, 1, 1};
inline constexpr Unary kSelu{UnaryFunction::elu, 1.6732632423543772, 1.0507009873554805, 1};

/// min(x, max_value) above the threshold, and negative_slope * (x - threshold) below it.
Unary relu(double negative_slope, double max_value, double threshold);

Value tanh_shrink(const Value& x);
/// These two have a threshold of 0.5.
Value soft_shrink(const Value& x);
Value hard_shrink(const Value& x);
/// With b = 4.
Value squareplus(const Value& x);
Value sparse_plus(const Value& x);
/// These two work along the last axis.
Value glu(const Value& x);
Value sparsemax(const Value& x);

}  // namespace weightmap::converter::lowering
