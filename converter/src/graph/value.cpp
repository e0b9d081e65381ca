#include "converter/src/graph/value.h"

#include <algorithm>
#include <utility>

#include "converter/src/graph/refusal.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::converter::lowering {

std::int64_t Value::axis(std::int64_t axis) const {
  if (axis < -rank() || axis >= rank()) refuse("there is no axis ", axis, " in shape ", shape_text(shape));
  return axis < 0 ? axis + rank() : axis;
}

std::int64_t Value::length(std::int64_t axis) const { return shape[this->axis(axis)]; }

Integers Value::axes(Integers axes) const {
  for (std::int64_t& each : axes) each = axis(each);
  std::sort(axes.begin(), axes.end());
  if (std::adjacent_find(axes.begin(), axes.end()) != axes.end()) refuse("an axis is named twice");
  return axes;
}

void Value::expect_rank(std::int64_t expected) const {
  if (rank() != expected) refuse("expected ", expected, " axes, found shape ", shape_text(shape));
}

Length::Length(const Value& value, std::int64_t value_axis) : known(value.length(value_axis)) {
  if (value.constant) {
    factor = known;
  } else {
    source = value.id;
    axis = narrow(value.axis(value_axis));
  }
}

std::int64_t Length::fixed() const {
  if (source >= 0 && known == kUnknown) refuse("an argument that has to be a constant depends on the input");
  return known;
}

Length Length::times(const Length& other) const {
  if (is_rest() || other.is_rest()) return rest();
  const bool follow_other = source < 0 || (known != kUnknown && other.known == kUnknown);
  Length product = follow_other ? other : *this;
  const std::int64_t multiple = follow_other ? known : other.known;
  if (multiple < 0) return rest();
  product.factor = element_count({product.factor, multiple});
  product.known = element_count({product.known, multiple});
  return product;
}

Lengths lengths_of(const Value& value, std::int64_t first, std::int64_t end) {
  Lengths lengths;
  for (std::int64_t axis = first; axis < end; ++axis) lengths.emplace_back(value, axis);
  return lengths;
}

Lengths lengths_of(const Value& value) { return lengths_of(value, 0, value.rank()); }

std::int64_t element_count(const Shape& shape) {
  if (std::find(shape.begin(), shape.end(), kUnknown) != shape.end()) return kUnknown;
  const auto count = byte_size(shape, 1);
  if (!count) refuse("shape ", shape_text(shape), " is impossible");
  return static_cast<std::int64_t>(*count);
}

std::int64_t same_length(std::int64_t first, std::int64_t second) {
  if (first == kUnknown) return second;
  if (second != kUnknown && second != first) refuse("lengths ", first, " and ", second, " should be equal");
  return first;
}

std::int32_t narrow(std::int64_t number) {
  if (!std::in_range<std::int32_t>(number)) refuse(number, " does not fit in 32 bits");
  return static_cast<std::int32_t>(number);
}

Integers count_from(std::int64_t first, std::int64_t end) {
  Integers numbers;
  for (std::int64_t number = first; number < end; ++number) numbers.push_back(number);
  return numbers;
}

}  // namespace weightmap::converter::lowering
