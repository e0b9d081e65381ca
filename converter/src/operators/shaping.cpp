#include "converter/src/operators/shaping.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {
namespace {

Value ones(GraphBuilder& graph, const Length& length, DType dtype) {
  return cast(filled_like(positions(graph, length), 1), dtype);
}

/// As `repeat_along_new_axis`, for a count that may be known only at run time. `axis` counts from the front.
Value copies_along_new_axis(const Value& x, std::int64_t axis, const Length& count) {
  if (count.is_rest()) refuse("it takes a shape that is computed from the input's values");
  if (count.known != kUnknown && (count.source < 0 || count.factor != 1)) {
    return repeat_along_new_axis(x, axis, count.known);
  }
  Value everywhere = ones(*x.graph, count, DType::boolean);
  while (everywhere.rank() <= x.rank() - axis) everywhere = expand(everywhere, -1);
  const Value expanded = expand(x, axis);
  return select(everywhere, expanded, expanded);
}

void expect_blocks(const Value& image, std::int64_t block) {
  image.expect_rank(4);
  if (narrow(block) < 1 || image.length(-1) == kUnknown) refuse("it needs a block size and a known number of channels");
}

}  // namespace

Value shape_of(const Value& x, DType dtype) {
  const Lengths lengths = lengths_of(x);
  std::vector<Value> counts;
  for (const Length& length : lengths) {
    counts.push_back(reduce(ReduceFunction::sum, ones(*x.graph, length, DType::i32), {0}, KeepDims::yes));
  }
  Value result = cast(concatenate(counts, 0), dtype);
  if (is_integer(result.dtype)) result.elements = lengths;
  return result;
}

Value full(const Lengths& lengths, Value element) {
  element.expect_rank(0);
  for (const Length& length : lengths) element = copies_along_new_axis(element, element.rank(), length);
  return element;
}

Value broadcast_to(Value x, const Lengths& lengths) {
  while (x.rank() < std::ssize(lengths)) x = expand(x, 0);
  x.expect_rank(std::ssize(lengths));
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Length& length = lengths[axis];
    if (x.shape[axis] == length.known && (length.known != kUnknown || length.is_rest())) continue;
    if (x.shape[axis] != 1) refuse("shape ", shape_text(x.shape), " may not broadcast");
    x = copies_along_new_axis(squeeze(x, {axis}), axis, length);
  }
  return x;
}

Value tile_aligned(Value x, Lengths repeats) {
  while (x.rank() < std::ssize(repeats)) x = expand(x, 0);
  repeats.insert(repeats.begin(), x.shape.size() - repeats.size(), 1);
  Integers numbers;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool known = repeats[axis].known != kUnknown;
    numbers.push_back(known ? repeats[axis].known : 1);
    if (!known) x = merge_axes(copies_along_new_axis(x, axis, repeats[axis]), axis, 2);
  }
  return tile(x, numbers);
}

Value repeat_each(const Value& x, std::int64_t axis, std::int64_t count) {
  return merge_axes(repeat_along_new_axis(x, x.axis(axis) + 1, count), x.axis(axis), 2);
}

Value stack(const std::vector<Value>& parts, std::int64_t axis) {
  std::vector<Value> expanded;
  expanded.reserve(parts.size());
  for (const Value& part : parts) expanded.push_back(expand(part, axis));
  for (std::size_t i = 0; i < parts.size(); ++i)
    expanded[i].elements =
        parts[i].elements.empty() && parts[i].rank() == 0 ? Lengths{Length::rest()} : parts[i].elements;  // OLD
  return concatenate(expanded, axis);
}

Value expand_each(Value x, Integers axes) {
  for (std::int64_t& axis : axes) axis += axis < 0 ? x.rank() + std::ssize(axes) : 0;
  std::sort(axes.begin(), axes.end());
  for (const std::int64_t axis : axes) {
    if (axis < 0) refuse("an axis is out of range");
    x = expand(x, axis);
  }
  return x;
}

Value squeeze_all(const Value& x) {
  if (element_count(x.shape) == kUnknown) refuse("which axes it drops depends on the input");
  Integers axes = count_from(0, x.rank());
  std::erase_if(axes, [&](std::int64_t axis) { return x.shape[axis] != 1; });
  return squeeze(x, axes);
}

Value swap_axes(const Value& x, std::int64_t first, std::int64_t second) {
  Integers order = count_from(0, x.rank());
  std::swap(order[x.axis(first)], order[x.axis(second)]);
  return transpose(x, order);
}

Value depth_to_space(const Value& image, std::int64_t block) {
  expect_blocks(image, block);
  const std::int64_t channels = image.length(-1) / block / block;
  const Value blocks = transpose(split_axis(image, 3, {block, block, channels}), {0, 1, 3, 2, 4, 5});
  return reshape(blocks, {Length(blocks, 0), Length(blocks, 1).times(block), Length(blocks, 3).times(block), channels});
}

Value space_to_depth(const Value& image, std::int64_t block) {
  expect_blocks(image, block);
  const Value blocks = split_axis(split_axis(image, 2, {Length::rest(), block}), 1, {Length::rest(), block});
  return merge_axes(transpose(blocks, {0, 1, 3, 2, 4, 5}), 3, 3);
}

Value one_hot(const Value& ids, std::int64_t depth) {
  if (!is_integer(ids.dtype) || depth < 1) refuse("it needs integers and at least one class");
  const Value classes = positions(*ids.graph, Length(tile(ids.graph->literal(std::vector{0.0}, {1}), {depth}), 0));
  return binary(BinaryFunction::equal, expand(ids, -1), classes);
}

}  // namespace weightmap::converter::lowering
