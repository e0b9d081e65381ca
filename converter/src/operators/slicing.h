// Taking parts of a value.
#pragma once

#include <optional>
#include <vector>

#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

/// One entry between the brackets of Python's x[...].
struct Subscript {
  enum class Kind { interval, index, new_axis, ellipsis };

  /// An absent bound leaves that end open.
  static Subscript between(const std::optional<Length>& start, const std::optional<Length>& stop, std::int64_t step);
  static Subscript at(const Length& index);

  Kind kind = Kind::interval;
  Interval interval{};
};

Value subscript(const Value& x, std::vector<Subscript> subscripts);

/// Bit i of each mask says how to read entry i of the bounds, as in TensorFlow's StridedSlice.
struct SliceMasks {
  std::int64_t open_start = 0;
  std::int64_t open_stop = 0;
  std::int64_t ellipsis = 0;
  std::int64_t new_axis = 0;
  std::int64_t index = 0;
};

Value strided_slice(const Value& x, const Lengths& starts, const Lengths& stops, const Integers& steps,
                    const SliceMasks& masks);
/// A size of -1 takes the rest of its axis.
Value slice_by_sizes(const Value& x, const Lengths& starts, const Lengths& sizes);

/// The parts between the positions `cuts`.
std::vector<Value> split_at(const Value& x, std::int64_t axis, const Lengths& cuts);
std::vector<Value> split_evenly(const Value& x, std::int64_t axis, std::int64_t count);
/// One size may be -1, for what the others leave.
std::vector<Value> split_by_sizes(const Value& x, std::int64_t axis, const Lengths& sizes);
/// A value for each position of the axis, without that axis.
std::vector<Value> unstack(const Value& x, std::int64_t axis);

Value flip(Value x, const Integers& axes);
Value roll(Value x, const Integers& shifts, const Integers& axes);

}  // namespace weightmap::converter::lowering
