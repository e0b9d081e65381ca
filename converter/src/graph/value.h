// A value of the graph being built, with what is known of it before any input is.
#pragma once

#include <weightmap/dtype.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace weightmap::converter::lowering {

class GraphBuilder;

using Integers = std::vector<std::int64_t>;
using Shape = Integers;
inline constexpr std::int64_t kUnknown = -1;

constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::u64; }

struct Length;

struct Value {
  struct Transposition;

  GraphBuilder* graph = nullptr;
  std::int32_t id = -1;
  DType dtype = DType::f32;  ///< As Keras sees it: f32 for every float, `boolean`, or an integer type.
  Shape shape;
  bool constant = false;
  /// Those of an integer scalar or vector that was taken from shapes, as by `tf.shape(x)[0]`.
  std::vector<Length> elements;
  /// Set on the result of a Transpose, so that the next one can undo it.
  std::shared_ptr<const Transposition> transposition;

  [[nodiscard]] std::int64_t rank() const { return std::ssize(shape); }
  /// `axis` counted from the front. Refuses one that is out of range, as does `length`.
  [[nodiscard]] std::int64_t axis(std::int64_t axis) const;
  [[nodiscard]] std::int64_t length(std::int64_t axis) const;
  /// Each counted from the front, and sorted. Refuses repeats.
  [[nodiscard]] Integers axes(Integers axes) const;
  void expect_rank(std::int64_t expected) const;
};

struct Value::Transposition {
  Value source;
  Integers order;
};

/// The length of an axis to reshape to: a number, a multiple of another value's, or whatever is left over.
struct Length {
  Length(std::int64_t number) : factor(number), known(number) {}
  /// Follows that axis at run time even where it is known now, since a stream may feed other lengths.
  Length(const Value& value, std::int64_t value_axis);
  static Length rest() { return {kUnknown}; }

  [[nodiscard]] bool is_rest() const { return source < 0 && factor == kUnknown; }
  /// Refuses one that depends on the input.
  [[nodiscard]] std::int64_t fixed() const;
  /// `rest()` where the graph cannot express the product.
  [[nodiscard]] Length times(const Length& other) const;

  std::int64_t factor = 1;
  std::int64_t known = kUnknown;
  std::int32_t source = -1;
  std::int32_t axis = 0;
};
using Lengths = std::vector<Length>;

/// Those of the axes from `first` up to `end`.
Lengths lengths_of(const Value& value, std::int64_t first, std::int64_t end);
Lengths lengths_of(const Value& value);

/// `kUnknown` if any length is. Refuses a product that overflows.
std::int64_t element_count(const Shape& shape);

/// The length that two axes share; refuses if they differ.
std::int64_t same_length(std::int64_t first, std::int64_t second);

/// Refuses a number that the graph's 32-bit fields cannot hold.
std::int32_t narrow(std::int64_t number);

/// `first`, `first` + 1, ... up to `end`.
Integers count_from(std::int64_t first, std::int64_t end);

template <typename T>
std::vector<T> joined(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

}  // namespace weightmap::converter::lowering
