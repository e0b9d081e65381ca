// A value of the graph being built, with what is known of it before any input is.
#pragma once

#include <weightmap/dtype.h>

#include <cstdint>
#include <vector>

#include "converter/src/graph/length.h"
#include "runtime/src/base/dtype_traits.h"

namespace weightmap::converter::lowering {

class GraphBuilder;

using Integers = std::vector<std::int64_t>;
using Shape = Integers;

constexpr bool is_integer(DType dtype) { return dtype_traits(dtype).is_integer(); }
constexpr bool is_float(DType dtype) { return dtype_traits(dtype).is_float(); }
constexpr bool exceeds_int32(DType dtype) { return dtype == DType::i64 || dtype == DType::u32 || dtype == DType::u64; }

/// A handle. It stays valid as long as its builder.
struct Value {
  GraphBuilder* graph = nullptr;
  std::int32_t id = -1;
  DType dtype = DType::f32;  ///< As the model sees it: f32 for every float, `boolean`, an integer type or `string`.
  Shape shape;               ///< What the declared lengths give. `lengths_of` has the expressions behind it.
  bool constant = false;     ///< It depends on no input, not even on a shape.
  bool ragged = false;       ///< Each cell holds a row of any length, along an axis that `shape` leaves out.

  [[nodiscard]] std::int64_t rank() const { return std::ssize(shape); }
  /// `axis` counted from the front. Refuses one that is out of range, as does `length`.
  [[nodiscard]] std::int64_t axis(std::int64_t axis) const;
  [[nodiscard]] std::int64_t length(std::int64_t axis) const;
  /// Each counted from the front, and sorted. Refuses repeats.
  [[nodiscard]] Integers axes(Integers axes) const;
  void expect_rank(std::int64_t expected) const;
};

/// Those of the axes from `first` up to `end`.
Lengths lengths_of(const Value& value, std::int64_t first, std::int64_t end);
Lengths lengths_of(const Value& value);

/// `kUnknown` for each that is not known.
Shape known_shape(const Lengths& lengths);

/// `kUnknown` if any length is. Refuses a product that overflows.
std::int64_t element_count(const Shape& shape);

/// The length that two axes share; refuses if they differ.
std::int64_t same_length(std::int64_t first, std::int64_t second);
/// The same for expressions: it gives the one that tells more.
Length shared_length(const Length& first, const Length& second);

/// Refuses a number that the graph's 32-bit fields cannot hold.
std::int32_t narrow(std::int64_t number);
std::vector<std::int32_t> narrow(const Integers& numbers);

/// `first`, `first` + 1, ... up to `end`.
Integers count_from(std::int64_t first, std::int64_t end);

template <typename T>
std::vector<T> joined(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

}  // namespace weightmap::converter::lowering
