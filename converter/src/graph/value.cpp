#include "converter/src/graph/value.h"

#include <algorithm>
#include <utility>

#include "converter/src/graph/builder.h"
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

Length::Length(const Value& value, std::int64_t axis) : Length(value.graph->info(value.id).lengths[value.axis(axis)]) {}

Lengths lengths_of(const Value& value, std::int64_t first, std::int64_t end) {
  Lengths lengths;
  for (std::int64_t axis = first; axis < end; ++axis) lengths.emplace_back(value, axis);
  return lengths;
}

Lengths lengths_of(const Value& value) { return lengths_of(value, 0, value.rank()); }

Shape known_shape(const Lengths& lengths) {
  Shape shape;
  for (const Length& length : lengths) shape.push_back(length.known().value_or(kUnknown));
  return shape;
}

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

Length shared_length(const Length& first, const Length& second) {
  same_length(first.known().value_or(kUnknown), second.known().value_or(kUnknown));
  return second.number() || (second.known() && !first.known()) ? second : first;
}

std::int32_t narrow(std::int64_t number) {
  if (!std::in_range<std::int32_t>(number)) refuse(number, " does not fit in 32 bits");
  return static_cast<std::int32_t>(number);
}

std::vector<std::int32_t> narrow(const Integers& numbers) {
  std::vector<std::int32_t> narrowed;
  narrowed.reserve(numbers.size());
  for (const std::int64_t number : numbers) narrowed.push_back(narrow(number));
  return narrowed;
}

Integers count_from(std::int64_t first, std::int64_t end) {
  Integers numbers;
  for (std::int64_t number = first; number < end; ++number) numbers.push_back(number);
  return numbers;
}

}  // namespace weightmap::converter::lowering
