// Following the elements of small integer values as lengths, so that a shape that a model computes is an expression.
// Each function takes an operation's `result`, and returns it with what can be told of its elements.
#pragma once

#include <functional>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

/// The elements of an integer value, for use as a shape or as bounds. Some may be opaque.
Lengths lengths_in(const Value& value);
/// The same, where each has to be known now.
Integers integers_in(const Value& value);

/// `locate` turns an index in the result into one in a source, and returns which source that is.
Value follow_rearrangement(const Value& result, const std::vector<Value>& sources,
                           const std::function<std::size_t(Integers& index)>& locate);
Value follow_reshape(const Value& result, const Value& x);
Value follow_unary(const Value& result, schema::UnaryFunction function, const Value& x);
Value follow_binary(const Value& result, schema::BinaryFunction function, const Value& a, const Value& b);
Value follow_select(const Value& result, const Value& condition, const Value& a, const Value& b);
Value follow_reduction(const Value& result, schema::ReduceFunction function, const Value& x);
/// For a cast from floats, which is how Python code halves or doubles a length.
Value follow_truncation(const Value& result, const Value& x);

}  // namespace weightmap::converter::lowering
