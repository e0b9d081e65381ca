#include "converter/src/operators/shaping.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {
namespace {

void expect_blocks(const Value& image, std::int64_t block) {
  image.expect_rank(4);
  if (narrow(block) < 1 || image.length(-1) == kUnknown) refuse("it needs a block size and a known number of channels");
}

}  // namespace

Value shape_of(const Value& x, DType dtype) { return cast(x.graph->integers(lengths_of(x), {x.rank()}), dtype); }

Value full(const Lengths& lengths, const Value& element) {
  element.expect_rank(0);
  return tile(reshape(element, Lengths(lengths.size(), 1)), lengths);
}

Value range(GraphBuilder& graph, const Length& start, const Length& limit, std::int64_t step) {
  if (narrow(step) == 0) refuse("it counts in steps of 0");
  const Length distance = step > 0 ? limit - start : start - limit;
  const Length count = floor_divide(distance + (std::abs(step) - 1), std::abs(step));
  Value numbers = positions(graph, count.known().value_or(1) <= 0 ? 0 : count);
  if (step != 1) numbers = numbers * static_cast<double>(step);
  return start == 0 ? numbers : numbers + graph.integers({start}, {});
}

Value broadcast_to(Value x, Lengths lengths) {
  while (x.rank() < std::ssize(lengths)) x = expand(x, 0);
  x.expect_rank(std::ssize(lengths));
  Lengths repeats(lengths.size(), 1);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Length own(x, axis);
    Length& length = lengths[axis];
    if (length.is_rest()) length = own;
    if (own.known().value_or(1) != 1) {
      length = shared_length(own, length);
    } else {
      // Where only the inputs tell its own length, this is 1 if it has the wanted one already.
      repeats[axis] = floor_divide(length, own);
    }
  }
  return reshape(tile(x, repeats), lengths);
}

Value tile_aligned(Value x, Lengths repeats) {
  while (x.rank() < std::ssize(repeats)) x = expand(x, 0);
  repeats.insert(repeats.begin(), x.shape.size() - repeats.size(), 1);
  return tile(x, repeats);
}

Value repeat_each(const Value& x, std::int64_t axis, std::int64_t count) {
  return merge_axes(repeat_along_new_axis(x, x.axis(axis) + 1, count), x.axis(axis), 2);
}

Value stack(const std::vector<Value>& parts, std::int64_t axis) {
  std::vector<Value> expanded;
  expanded.reserve(parts.size());
  for (const Value& part : parts) expanded.push_back(expand(part, axis));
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
  return reshape(blocks, {Length(blocks, 0), Length(blocks, 1) * block, Length(blocks, 3) * block, channels});
}

Value space_to_depth(const Value& image, std::int64_t block) {
  expect_blocks(image, block);
  const Value blocks = split_axis(split_axis(image, 2, {Length::rest(), block}), 1, {Length::rest(), block});
  return merge_axes(transpose(blocks, {0, 1, 3, 2, 4, 5}), 3, 3);
}

Value causal_mask(const Length& queries, const Length& keys, GraphBuilder& graph) {
  const Value rows = expand(positions(graph, queries), -1);
  return binary(BinaryFunction::greater_equal, rows, positions(graph, keys));
}

Value diagonal_numbers(GraphBuilder& graph, const Length& rows, const Length& columns) {
  const Value row_numbers = expand(positions(graph, rows), -1);
  return positions(graph, columns) - row_numbers;
}

Value one_hot(const Value& ids, std::int64_t depth) {
  if (!is_integer(ids.dtype) || depth < 1) refuse("it needs integers and at least one class");
  const Value classes = positions(*ids.graph, depth);
  return binary(BinaryFunction::equal, expand(ids, -1), classes);
}

}  // namespace weightmap::converter::lowering
