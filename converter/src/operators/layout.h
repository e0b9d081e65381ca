// Operations that rearrange elements. A negative axis counts from the end.
#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

/// One length may be `Length::rest()` or opaque.
Value reshape(const Value& x, const Lengths& lengths);
/// Adds an axis of length 1, which becomes `axis` of the result.
Value expand(const Value& x, std::int64_t axis);
Value squeeze(const Value& x, const Integers& axes);
/// Makes one axis of the `count` from `first` on, or of none.
Value merge_axes(const Value& x, std::int64_t first, std::int64_t count);
/// Replaces an axis with `lengths`.
Value split_axis(const Value& x, std::int64_t axis, const Lengths& lengths);

Value transpose(const Value& x, Integers order);
/// The order that undoes a transposition.
Integers inverse_of(const Integers& order);

struct Transposition {
  Value source;
  Integers order;
};
/// The Transpose that gave `x`, if one did, so that the next one can undo it.
std::optional<Transposition> transposition_behind(const Value& x);

Value move_axis(const Value& x, std::int64_t from, std::int64_t to);
/// Applies a function of the last axis, which keeps the shape, to `axes` taken together.
Value along_axes(const Value& x, const Integers& axes, const std::function<Value(const Value&)>& function);

/// Python's start:stop:step.
struct Interval {
  static constexpr std::int64_t kFirst = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t kLast = std::numeric_limits<std::int64_t>::max();

  Length start = 0;
  Length stop = kLast;
  std::int64_t step = 1;
};

Value slice(const Value& x, const std::vector<Interval>& intervals);
Value slice_axis(const Value& x, std::int64_t axis, const Interval& interval);
Value reverse(const Value& x, std::int64_t axis);
Value pad(const Value& x, const Lengths& before, const Lengths& after, schema::PadMode mode = schema::PadMode::constant,
          double element = 0);
Value tile(const Value& x, const Lengths& repeats);
/// Adds an axis, as `expand` does, along which `x` occurs `count` times.
Value repeat_along_new_axis(const Value& x, std::int64_t axis, std::int64_t count);
Value concatenate(const std::vector<Value>& parts, std::int64_t axis);
/// The table and the ids share their first `batch_axes` axes.
Value gather(const Value& table, const Value& ids, std::int64_t axis, bool wrap_negative, std::int64_t batch_axes = 0);
/// 0, 1, ... up to `length`.
Value positions(GraphBuilder& graph, const Length& length);

}  // namespace weightmap::converter::lowering
