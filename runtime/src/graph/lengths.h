// Evaluating the terms of a `Lengths` operation.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "schema/graph_generated.h"

namespace weightmap::graph {

/// Gives the length of an axis, which may be negative, of one of the operation's inputs.
using AxisLength = std::function<std::int64_t(std::size_t input, std::int32_t axis)>;

/// Whether each term refers only to inputs that exist and to earlier terms, and each element to a term.
bool references_are_sound(const schema::Lengths& lengths, std::size_t input_count);

/// The value of every term, whose references must be sound. Empty after an overflow or a division by zero.
std::vector<std::int64_t> evaluate_terms(const schema::Lengths& lengths, const AxisLength& axis_length);

}  // namespace weightmap::graph
