// Reshape, Transpose, Slice, Tile and Concat.
#include <bitset>

#include "runtime/src/operations/operations.h"
#include "runtime/src/planner/strided.h"

namespace weightmap::executor {
namespace {

void add_copy(Planner& planner, const Value& x, const Value& y, const StridedCopy& copy) {
  planner.add_step({x.buffer, y.buffer}, y, {elementwise_cost(copy.loop.count())},
                   [copy, source = x.buffer, target = y.buffer](const Context& context) {
                     copy.run(context, context.data<void>(source), context.data<void>(target));
                   });
}

// Defines the output by reading `x` from `offset` with the given strides. Costs nothing if the order is the same.
void output_view(Planner& planner, const Value& x, const Shape& shape, const Shape& strides, Index offset) {
  planner.check_size(shape);
  StridedCopy copy{.source_offset = offset};
  bool in_order = offset == 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    copy.loop.add_axis(shape[axis], {strides[axis], shape.stride(axis)});
    in_order = in_order && (shape[axis] == 1 || strides[axis] == shape.stride(axis));
  }
  if (in_order) return planner.set_output({shape, x.dtype, x.buffer});
  add_copy(planner, x, planner.output(shape, x.dtype), copy);
}

// Repeats `x` along each axis, either as a whole or cell by cell.
Value repeat(Planner& planner, const Value& x, const Shape& counts, bool whole) {
  Shape shape = x.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = planner.times(shape[axis], counts[axis]);
  if (shape == x.shape) return x;
  const Value y = planner.temporary(shape, x.dtype);
  StridedCopy copy;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Index stride = shape.stride(axis);
    if (whole) copy.loop.add_axis(counts[axis], {0, x.shape[axis] * stride});
    // Along the last spatial axis the few repeats go outside, so that the innermost loops are long.
    const bool repeats_first = !whole && axis == shape.rank() - 2 && counts[axis] < x.shape[axis];
    if (repeats_first) copy.loop.add_axis(counts[axis], {0, stride});
    copy.loop.add_axis(x.shape[axis], {x.shape.stride(axis), whole ? stride : counts[axis] * stride});
    if (!whole && !repeats_first) copy.loop.add_axis(counts[axis], {0, stride});
  }
  add_copy(planner, x, y, copy);
  return y;
}

void require_entry_per_axis(const Planner& planner, std::size_t entries) {
  planner.require_rank(planner.shape(0), static_cast<int>(entries), static_cast<int>(entries), "the input");
}

}  // namespace

Value repeat_cells(Planner& planner, const Value& x, const Shape& factors) {
  return repeat(planner, x, factors, false);
}

void plan(Planner& planner, const schema::Reshape& reshape) {
  planner.require(reshape.shape()->size() <= kAnyRank, "the result would have more than ", kAnyRank, " axes");
  Shape shape;
  int open_axis = -1;
  Index known = 1;
  for (const schema::Extent* extent : *reshape.shape()) {
    Index length = extent->size();
    if (extent->input() >= 0) {
      planner.require(planner.has_input(extent->input()), "it refers to an input that it does not have");
      const Shape& other = planner.shape(extent->input());
      length = planner.times(length, other[planner.axis(extent->axis(), other.rank())]);
    } else if (length == -1 && open_axis < 0) {
      open_axis = shape.rank();
      shape.push_back(-1);
      continue;
    }
    planner.require(length > 0, "a length of ", length, " is not possible");
    known = planner.times(known, length);
    shape.push_back(length);
  }
  const Value x = planner.stored(0);
  const Index count = x.shape.count();
  if (open_axis >= 0 ? count % known != 0 : count != known) {
    planner.refuse(concat("cannot reshape ", shape_text(x.shape), " to ", shape_text(shape)));
  }
  if (open_axis >= 0) shape[open_axis] = count / known;
  planner.set_output({shape, x.dtype, x.buffer});
}

void plan(Planner& planner, const schema::Transpose& transpose) {
  require_entry_per_axis(planner, transpose.order()->size());
  const Value x = planner.value(0);
  Shape shape;
  Shape strides;
  std::bitset<kAnyRank> seen;
  for (const std::int32_t listed : *transpose.order()) {
    const int axis = planner.axis(listed, x.shape.rank());
    planner.require(!seen[axis], "it lists axis ", axis, " twice");
    seen.set(axis);
    shape.push_back(x.shape[axis]);
    strides.push_back(x.shape.stride(axis));
  }
  output_view(planner, x, shape, strides, 0);
}

void plan(Planner& planner, const schema::Slice& slice) {
  require_entry_per_axis(planner, slice.intervals()->size());
  const Value x = planner.value(0);
  Shape shape;
  Shape strides;
  Index offset = 0;
  for (const schema::Interval* interval : *slice.intervals()) {
    const int axis = shape.rank();
    const Index length = x.shape[axis];
    const Index step = std::clamp<Index>(interval->step(), -length, length);
    planner.require(step != 0, "a step is 0");
    const auto place = [&](Index end) {
      const Index shift = step < 0 ? -1 : 0;
      return std::clamp<Index>(end < 0 ? end + length : end, shift, length + shift);
    };
    const Index start = place(interval->start());
    const Index distance = place(interval->stop()) - start;
    shape.push_back((distance + step + (step < 0 ? 1 : -1)) / step);
    strides.push_back(step * x.shape.stride(axis));
    offset += start * x.shape.stride(axis);
  }
  output_view(planner, x, shape, strides, offset);
}

void plan(Planner& planner, const schema::Tile& tile) {
  require_entry_per_axis(planner, tile.repeats()->size());
  Shape counts;
  for (const std::int32_t count : *tile.repeats()) counts.push_back(count);
  planner.set_output(repeat(planner, planner.value(0), counts, true));
}

void plan(Planner& planner, const schema::Concat& concat) {
  Shape shape = planner.shape(0);
  const int axis = planner.axis(concat.axis(), shape.rank());
  Index total = 0;
  for (std::size_t i = 0; i < planner.input_count(); ++i) {
    planner.require_rank(planner.shape(i), shape.rank(), shape.rank(), "each input");
    shape[axis] = planner.shape(i)[axis];
    planner.require_shape(planner.shape(i), shape, "an input");
    planner.require(planner.is_int(i) == planner.is_int(0), "it cannot join ints and floats");
    total += shape[axis];
  }
  shape[axis] = total;
  const Value y = planner.output(shape, planner.is_int(0) ? DType::i32 : DType::f32);
  Index offset = 0;
  for (std::size_t i = 0; i < planner.input_count(); ++i) {
    const Value x = planner.value(i);
    const Index run = x.shape.stride(axis - 1);
    StridedCopy copy{.target_offset = offset};
    copy.loop.add_axis(shape.count(0, axis), {run, shape.stride(axis - 1)});
    copy.loop.add_axis(run, {1, 1});
    add_copy(planner, x, y, copy);
    offset += run;
  }
}

}  // namespace weightmap::executor
