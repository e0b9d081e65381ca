// Einstein summation as matrix products.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

/// A letter for each axis of each operand and of the result.
struct Equation {
  std::vector<std::string> operands;
  std::string result;
};

/// Reads "...ab,bc->...ac" for operands of these ranks, giving the axes under an ellipsis letters of their own.
Equation parse_equation(std::string_view text, const Integers& ranks);

/// Of one or two operands. `bias` is broadcast to the result and added.
Value einsum(const Equation& equation, const std::vector<Value>& operands, const std::optional<Value>& bias = {});

/// Sums over pairs of axes. The others follow in their order, those of `a` first.
Value tensordot(const Value& a, const Integers& axes_of_a, const Value& b, const Integers& axes_of_b);

/// The same over one pair, for each entry of the first axis, which the two share. The result has at least two axes.
Value batched_dot(const Value& a, std::int64_t axis_of_a, const Value& b, std::int64_t axis_of_b);

}  // namespace weightmap::converter::lowering
