// What the rules of several families share.
#pragma once

#include <utility>

#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/shape_arithmetic.h"

namespace weightmap::converter::lowering::tf {

inline Results results_of(const std::vector<Value>& values) { return {values.begin(), values.end()}; }

/// The elements of an integer input, which may be computed from shapes.
inline Lengths input_lengths(const NodeCall& call, std::size_t position) { return lengths_in(call.input(position)); }

inline Length input_length(const NodeCall& call, std::size_t position) {
  const Lengths lengths = input_lengths(call, position);
  if (lengths.size() != 1) refuse("its input ", position, " is not one integer");
  return lengths.front();
}

/// The two columns of an input that has a row for each axis: the amounts before it and after it.
inline std::pair<Lengths, Lengths> input_pairs(const NodeCall& call, std::size_t position) {
  const Value pairs = call.input(position);
  if (pairs.rank() != 2 || pairs.length(1) != 2) refuse("its input ", position, " is not a pair for each axis");
  std::pair<Lengths, Lengths> columns;
  for (const Length& amount : lengths_in(pairs)) {
    (columns.first.size() == columns.second.size() ? columns.first : columns.second).push_back(amount);
  }
  return columns;
}

/// A node's `data_format`. The operators take channels last.
class DataFormat {
 public:
  explicit DataFormat(NodeCall& call) {
    const std::string_view format = call.attributes.text("data_format", "NHWC");
    channels_first_ = format == "NCHW" || format == "NCDHW";
    if (!channels_first_ && format != "NHWC" && format != "NDHWC")
      refuse("data format ", quote(format), " is not supported");
  }

  [[nodiscard]] Value to_last(const Value& x) const { return channels_first_ ? move_axis(x, 1, -1) : x; }
  [[nodiscard]] Value restore(const Value& x) const { return channels_first_ ? move_axis(x, -1, 1) : x; }
  /// For a list with an entry for each of at least two axes.
  template <typename T>
  [[nodiscard]] std::vector<T> to_last(std::vector<T> entries) const {
    if (channels_first_) std::rotate(entries.begin() + 1, entries.begin() + 2, entries.end());
    return entries;
  }

 private:
  bool channels_first_ = false;
};

}  // namespace weightmap::converter::lowering::tf
