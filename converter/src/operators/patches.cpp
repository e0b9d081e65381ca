#include "converter/src/operators/patches.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

/// From [batch, outer 0, inner 0, outer 1, inner 1, ..., others...] to [inners..., batch, outers..., others...].
Integers grids_first(std::int64_t spatial_rank, std::int64_t rank) {
  Integers order;
  for (std::int64_t axis = 0; axis < spatial_rank; ++axis) order.push_back(2 + 2 * axis);
  order.push_back(0);
  for (std::int64_t axis = 0; axis < spatial_rank; ++axis) order.push_back(1 + 2 * axis);
  return joined(order, count_from(1 + 2 * spatial_rank, rank));
}

/// The lengths of `x`, with each axis after the batch as so many blocks and then a block's cells.
Lengths in_blocks(const Value& x, const Integers& block) {
  Lengths lengths{Length(x, 0)};
  for (std::int64_t axis = 0; axis < std::ssize(block); ++axis) {
    lengths.insert(lengths.end(), {floor_divide(Length(x, axis + 1), block[axis]), block[axis]});
  }
  return joined(lengths, lengths_of(x, std::ssize(block) + 1, x.rank()));
}

void expect_block(const Value& x, const Integers& block, const Lengths& before, const Lengths& after) {
  const bool fits =
      !block.empty() && std::ssize(block) < x.rank() && before.size() == block.size() && after.size() == block.size();
  if (!fits || narrow(*std::ranges::min_element(block)) < 1)
    refuse("its blocks do not fit shape ", shape_text(x.shape));
  narrow(element_count(block));
}

/// An amount for each axis of `x`, from those for the axes after the batch.
Lengths for_all_axes(const Value& x, const Lengths& amounts) {
  Lengths all = joined({0}, amounts);
  all.resize(x.shape.size(), 0);
  return all;
}

Value cropped(const Value& x, const Lengths& before, const Lengths& after) {
  std::vector<Interval> intervals(x.shape.size());
  for (std::int64_t axis = 0; axis < std::ssize(before); ++axis) {
    if (before[axis].known().value_or(0) < 0 || after[axis].known().value_or(0) < 0)
      refuse("it crops a negative amount");
    intervals[axis + 1] = {before[axis], Length(x, axis + 1) - after[axis]};
  }
  return slice(x, intervals);
}

std::optional<Value> operand_of(const std::optional<Value>& x, schema::Kind kind) {
  const MutableGraph::Operation* operation = x ? x->graph->producer(*x) : nullptr;
  if (operation == nullptr || operation->kind.type != kind) return std::nullopt;
  return x->graph->value_of(operation->inputs.front());
}

/// The padded value of which `space_to_batch` made `grids`, if it did.
std::optional<Value> space_behind(const Value& grids, const Integers& block) {
  const auto moved = operand_of(grids, schema::Kind::Reshape);
  const auto transposition = moved ? transposition_behind(*moved) : std::nullopt;
  if (!transposition || transposition->order != grids_first(std::ssize(block), moved->rank())) return std::nullopt;
  auto space = operand_of(transposition->source, schema::Kind::Reshape);
  const bool fits = space && space->rank() == grids.rank() &&
                    lengths_of(transposition->source) == in_blocks(*space, block) &&
                    lengths_of(grids, 1, grids.rank()) == lengths_of(*moved, std::ssize(block) + 1, moved->rank());
  return fits ? space : std::nullopt;
}

/// `batch_to_space` of `x` as a dilated convolution, where `x` is a plain one of what `space_to_batch` gave.
std::optional<Value> as_dilated(const Value& x, const Integers& block, const Lengths& before, Lengths after) {
  GraphBuilder& graph = *x.graph;
  if (graph.producer(x) == nullptr || x.rank() != std::ssize(block) + 2) return std::nullopt;
  const MutableGraph::Operation operation = *graph.producer(x);
  const schema::ConvT* full = operation.kind.AsConv();
  const schema::DepthwiseConvT* depthwise = operation.kind.AsDepthwiseConv();
  if ((full == nullptr && depthwise == nullptr) || operation.inputs.size() != 2) return std::nullopt;
  const schema::WindowT& plain = full != nullptr ? *full->window : *depthwise->window;
  const auto all_are = [](const auto& list, int n) { return std::ranges::count(list, n) == std::ssize(list); };
  auto space = space_behind(graph.value_of(operation.inputs[0]), block);
  if (!space || plain.padding != schema::Padding::listed || !all_are(plain.strides, 1) ||
      !all_are(plain.dilations, 1) || !all_are(plain.before, 0) || !all_are(plain.after, 0)) {
    return std::nullopt;
  }
  // What was padded only to fill a block, and is cropped again, need not be computed.
  const MutableGraph::Operation* padding = graph.producer(*space);
  if (const schema::PadT* table = padding == nullptr ? nullptr : padding->kind.AsPad()) {
    Lengths front;
    Lengths back;
    for (std::size_t i = 0; i < padding->lengths.size(); ++i)
      (i % 2 == 0 ? front : back).push_back(padding->lengths[i]);
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
      const Length needed = (back[axis + 1] - after[axis]).pinned();
      if (needed.number().value_or(-1) < 0) continue;
      back[axis + 1] = needed;
      after[axis] = 0;
    }
    space = pad(graph.value_of(padding->inputs.front()), front, back, table->mode, table->value);
  }
  const Value kernel = graph.value_of(operation.inputs[1]);
  const Integers none(block.size(), 0);
  const Window window{
      {kernel.shape.begin(), kernel.shape.end() - 2}, Integers(block.size(), 1), block, false, none, none};
  return cropped(
      full != nullptr ? conv(*space, kernel, {}, window, full->groups) : depthwise_conv(*space, kernel, {}, window),
      before, after);
}

}  // namespace

Value extract_patches(const Value& x, const Window& window) {
  const std::int64_t spatial_rank = std::ssize(window.size);
  x.expect_rank(spatial_rank + 2);
  Lengths counts;
  Lengths before;
  Lengths after;
  for (std::int64_t axis = 0; axis < spatial_rank; ++axis) {
    const Length length(x, axis + 1);
    const std::int64_t stride = window.strides[axis];
    const Length& count =
        counts.emplace_back(floor_divide(length + (stride - (window.same ? 1 : window.reach(axis))), stride));
    if (count.known().value_or(1) < 1) refuse("its window does not fit in shape ", shape_text(x.shape));
    const Length padding = window.same ? maximum((count - 1) * stride + window.reach(axis) - length, 0) : 0;
    after.push_back(padding - before.emplace_back(floor_divide(padding, 2)));
  }
  const Value padded = pad(x, for_all_axes(x, before), for_all_axes(x, after));
  std::vector<Interval> intervals(x.shape.size());
  if (window.size == window.strides && element_count(window.dilations) == 1) {
    // Windows that lie side by side need only another order.
    for (std::int64_t axis = 0; axis < spatial_rank; ++axis)
      intervals[axis + 1].stop = (counts[axis] * window.size[axis]).pinned();
    const Value whole = slice(padded, intervals);
    Integers order = grids_first(spatial_rank, x.rank() + spatial_rank);
    std::rotate(order.begin(), order.begin() + spatial_rank, order.end() - 1);
    return merge_axes(transpose(reshape(whole, in_blocks(whole, window.size)), order), spatial_rank + 1,
                      spatial_rank + 1);
  }
  std::vector<Value> cells;
  for (std::int64_t cell = 0; cell < element_count(window.size); ++cell) {
    for (std::int64_t axis = spatial_rank - 1, rest = cell; axis >= 0; rest /= window.size[axis--]) {
      const std::int64_t start = rest % window.size[axis] * window.dilations[axis];
      intervals[axis + 1] = {start, (counts[axis] - 1) * window.strides[axis] + (start + 1), window.strides[axis]};
    }
    cells.push_back(slice(padded, intervals));
  }
  return concatenate(cells, -1);
}

Value space_to_batch(const Value& x, const Integers& block, const Lengths& before, const Lengths& after) {
  expect_block(x, block, before, after);
  const Value padded = pad(x, for_all_axes(x, before), for_all_axes(x, after));
  const Value blocks = reshape(padded, in_blocks(padded, block));
  const Value moved = transpose(blocks, grids_first(std::ssize(block), blocks.rank()));
  return reshape(moved,
                 joined({Length(x, 0) * element_count(block)}, lengths_of(moved, std::ssize(block) + 1, moved.rank())));
}

Value batch_to_space(const Value& x, const Integers& block, const Lengths& before, const Lengths& after) {
  expect_block(x, block, before, after);
  if (auto dilated = as_dilated(x, block, before, after)) return *dilated;
  const Value moved = split_axis(x, 0, joined(as_lengths(block), {Length::rest()}));
  const Integers inverse = inverse_of(grids_first(std::ssize(block), moved.rank()));
  Lengths lengths = lengths_of(x);
  lengths.front() = Length(moved, std::ssize(block));
  for (std::size_t axis = 0; axis < block.size(); ++axis) lengths[axis + 1] = lengths[axis + 1] * block[axis];
  return cropped(reshape(transpose(moved, inverse), lengths), before, after);
}

}  // namespace weightmap::converter::lowering
