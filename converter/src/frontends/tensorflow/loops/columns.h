// Reading back the formula that the builder holds for a value.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering::tf {

/// The operands, if `value` is the result of that function.
std::optional<std::array<Value, 2>> inputs_of(const Value& value, BinaryFunction function);

/// The operation that gave `value`, if it is of that kind. Valid until the next operation is added.
const MutableGraph::Operation* made_by(const Value& value, schema::Kind kind);

/// Whether every element is known to be `element`.
bool is_filled_with(const Value& value, double element);

/// `left < right`, or its negation. It is for integers, which have no NaN.
struct Comparison {
  Value left;
  Value right;
  bool holds_if_less = true;
};
std::optional<Comparison> comparison_in(const Value& value);

/// A range of a value's last axis. Cells cut their gates out of wider values at different stages, before or after the
/// product with the kernel or the activation. Following a range instead of a value makes all those look alike.
struct Columns {
  /// Looks through slices of the last axis, and through a product with ones, which is dropout at inference.
  Columns(Value whole, std::int64_t first_column, std::int64_t column_count);
  explicit Columns(const Value& whole);

  [[nodiscard]] bool is_whole() const;
  /// As a value of its own.
  [[nodiscard]] Value sliced() const;
  bool operator==(const Columns& other) const;

  Value value;
  std::int64_t first;
  std::int64_t count;
};

using ColumnPair = std::array<Columns, 2>;

/// The same range of each operand, if `result` comes from that function. An operand that is broadcast has one column.
std::optional<ColumnPair> operands_of(const Columns& result, BinaryFunction function);
/// Those in both orders, or none.
std::vector<ColumnPair> either_way(const Columns& result, BinaryFunction function);

/// The number, if it is a constant without axes.
std::optional<double> scalar_in(const Columns& columns);
/// Whether it is a constant that is the same for every example.
bool is_constant_row(const Columns& columns);

}  // namespace weightmap::converter::lowering::tf
