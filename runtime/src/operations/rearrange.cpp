// Transpose, Slice, Tile and Concat.
#include <bitset>
#include <limits>
#include <optional>

#include "runtime/src/operations/items.h"
#include "runtime/src/operations/operations.h"
#include "runtime/src/planner/strided.h"

namespace weightmap::executor {
namespace {

// Defines the output by reading the first input from `offset` with the given strides. Costs nothing if that is a
// contiguous range at the input's start, or anywhere in a constant.
void output_view(Planner& planner, const Shape& shape, const Shape& strides, Index offset) {
  planner.check_size(shape);
  StridedCopy copy{.source_offset = offset};
  bool contiguous = true;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    copy.loop.add_axis(shape[axis], {strides[axis], shape.stride(axis)});
    contiguous = contiguous && (shape[axis] == 1 || strides[axis] == shape.stride(axis));
  }
  if (const auto view = contiguous ? planner.view(planner.cells(0), offset, shape) : std::nullopt) {
    return planner.set_output(*view);
  }
  const PlannedValue x = planner.widened(planner.cells(0));
  add_copy(planner, x, planner.output(shape, x.dtype, x.handles), copy);
}

// Repeats `x` along each axis, either as a whole or cell by cell.
PlannedValue repeat(Planner& planner, const PlannedValue& x, const Shape& counts, bool whole) {
  Shape shape = x.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = planner.times(shape[axis], counts[axis]);
  if (shape == x.shape) return x;
  const PlannedValue y = planner.temporary(shape, x.dtype, x.handles);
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

PlannedValue join(Planner& planner, std::span<const PlannedValue> parts, const Shape& shape, int axis,
                  Handles handles) {
  const PlannedValue y = planner.temporary(shape, parts.front().dtype, handles);
  Index offset = 0;
  for (const PlannedValue& x : parts) {
    const Index run = x.shape.stride(axis - 1);
    StridedCopy copy{.target_offset = offset};
    copy.loop.add_axis(shape.count(0, axis), {run, shape.stride(axis - 1)});
    copy.loop.add_axis(run, {1, 1});
    planner.label_next_step("Concat");
    add_copy(planner, x, y, copy);
    offset += run;
  }
  return y;
}

PlannedValue join_channels(Planner& planner, std::span<const PlannedValue> parts, const Shape& shape) {
  return join(planner, parts, shape, shape.rank() - 1, Handles::none);
}

void require_entry_per_axis(const Planner& planner, std::size_t entries) {
  planner.require_rank(planner.shape(0), static_cast<int>(entries), static_cast<int>(entries), "the input");
}

// How far before the end of the followed axis a bound lies, if that is the same at any length.
std::optional<Index> distance_from_end(const TracedLength& bound, const TracedLength& length) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (bound.growth == TracedLength::fixed) {
    if (bound.value >= Limits::max()) return 0;
    return bound.value < 0 && bound.value > Limits::min() ? std::optional(-bound.value) : std::nullopt;
  }
  if (bound.growth == TracedLength::proportional && length.offset == 0 && bound.value >= length.value) return 0;
  if (bound.growth == TracedLength::other || bound.value < 0 || bound.value > Limits::max()) return std::nullopt;
  const Index distance = length.value - bound.value;
  return bound.offset == length.offset - distance ? std::optional(std::max<Index>(distance, 0)) : std::nullopt;
}

// It may drop as many cells as chunks overlap by, or keep just last steps that every chunk has.
Followed slice_followed_axis(const Tracer& tracer, const TracedLength& start, const TracedLength& stop) {
  Trace x = tracer.trace(0);
  const TracedLength length = tracer.axis_length(0, x.axis);
  const std::optional<Index> cut = distance_from_end(stop, length);
  if (!cut) return std::nullopt;
  if (const std::optional<Index> tail = distance_from_end(start, length)) {
    return follow_if(tracer.has_steps(0) && *tail <= x.inner + x.overlap, {Trace::summarised});
  }
  const Index skipped = std::max<Index>(start.value, 0);
  if (start.growth != TracedLength::fixed || skipped + *cut > x.overlap) return std::nullopt;
  x.overlap -= skipped + *cut;
  return x;
}

}  // namespace

void add_copy(Planner& planner, const PlannedValue& x, const PlannedValue& y, const StridedCopy& copy) {
  planner.add_step({x.buffer, y.buffer}, y, {elementwise_cost(copy.loop.count())},
                   [copy, source = x.buffer, target = y.buffer](const StepContext& context) {
                     copy.run(context, context.data<void>(source), context.data<void>(target));
                   });
}

PlannedValue repeat_cells(Planner& planner, const PlannedValue& x, const Shape& factors) {
  return repeat(planner, x, factors, false);
}

void plan(Planner& planner, const schema::Transpose& transpose) {
  require_entry_per_axis(planner, transpose.order()->size());
  const Shape& input = planner.shape(0);
  Shape shape;
  Shape strides;
  std::bitset<kAnyRank> seen;
  for (const std::int32_t listed : *transpose.order()) {
    const int axis = planner.axis(listed, input.rank());
    planner.require(!seen[axis], "it lists axis ", axis, " twice");
    seen.set(axis);
    shape.push_back(input[axis]);
    strides.push_back(input.stride(axis));
  }
  output_view(planner, shape, strides, 0);
}

Followed follow(Tracer& tracer, const schema::Transpose& transpose) {
  const auto order = graph::span_of(transpose.order());
  const auto place = std::find_if(order.begin(), order.end(), [&](Index axis) { return tracer.is_followed(0, axis); });
  return tracer.trace(0).on_axis(static_cast<int>(place - order.begin()));
}

void plan(Planner& planner, const schema::Slice& slice) {
  require_entry_per_axis(planner, slice.intervals()->size());
  const Shape& input = planner.shape(0);
  const auto bounds = planner.has_input(1) ? planner.planned(1, Index{2} * input.rank()) : std::span<const Index>();
  Shape shape;
  Shape strides;
  Index offset = 0;
  for (const schema::Interval* interval : *slice.intervals()) {
    const int axis = shape.rank();
    const Index length = input[axis];
    const Index step = std::clamp<Index>(interval->step(), -length, length);
    planner.require(step != 0, "a step is 0");
    const auto place = [&](Index end) {
      const Index shift = step < 0 ? -1 : 0;
      return std::clamp<Index>(end < 0 ? end + length : end, shift, length + shift);
    };
    const std::size_t first_bound = std::size_t{2} * axis;
    const Index start = place(bounds.empty() ? interval->start() : bounds[first_bound]);
    const Index distance = place(bounds.empty() ? interval->stop() : bounds[first_bound + 1]) - start;
    shape.push_back((distance + step + (step < 0 ? 1 : -1)) / step);
    strides.push_back(step * input.stride(axis));
    offset += start * input.stride(axis);
  }
  output_view(planner, shape, strides, offset);
}

// It must cut the other axes in the same way at any length.
Followed follow(Tracer& tracer, const schema::Slice& slice) {
  Followed result = tracer.trace(0);
  for (std::size_t axis = 0; axis < slice.intervals()->size(); ++axis) {
    const schema::Interval& interval = *slice.intervals()->Get(axis);
    const TracedLength start = tracer.has_input(1) ? tracer.planned(1)[2 * axis] : TracedLength{interval.start()};
    const TracedLength stop = tracer.has_input(1) ? tracer.planned(1)[2 * axis + 1] : TracedLength{interval.stop()};
    if (tracer.is_followed(0, static_cast<Index>(axis))) {
      result = interval.step() == 1 ? slice_followed_axis(tracer, start, stop) : std::nullopt;
    } else if (start.growth != TracedLength::fixed || stop.growth != TracedLength::fixed) {
      return std::nullopt;
    }
  }
  return result;
}

void plan(Planner& planner, const schema::Tile& tile) {
  if (!planner.has_input(1)) require_entry_per_axis(planner, tile.repeats()->size());
  const Shape counts = planner.has_input(1) ? Shape(planner.planned(1, planner.shape(0).rank()))
                                            : to_shape(graph::span_of(tile.repeats()));
  planner.set_output(repeat(planner, planner.widened(planner.cells(0)), counts, true));
}

// Besides passing the followed axis on, it can make it: a value that is tiled by the batch size has equal copies for
// each example.
Followed follow(Tracer& tracer, const schema::Tile& /*tile*/) {
  const Trace x = tracer.trace(0);
  const Shape& result = tracer.output_shape();
  if (x.state != Trace::absent) return tracer.first_input_if(result[x.axis] == tracer.shape(0)[x.axis]);
  Followed made;
  for (int axis = 0; axis < result.rank(); ++axis) {
    const TracedLength::Growth growth = tracer.planned(1)[axis].growth;
    if (growth == TracedLength::fixed) continue;
    if (growth != TracedLength::proportional || made) return std::nullopt;
    made = Trace{Trace::present, axis, result[axis] / tracer.length()};
  }
  return made;
}

void plan(Planner& planner, const schema::Concat& concat) {
  Shape shape = planner.shape(0);
  const int axis = planner.axis(concat.axis(), shape.rank());
  Index total = 0;
  Handles handles = Handles::none;
  for (std::size_t i = 0; i < planner.input_count(); ++i) {
    planner.require_rank(planner.shape(i), shape.rank(), shape.rank(), "each input");
    shape[axis] = planner.shape(i)[axis];
    planner.require_shape(planner.shape(i), shape, "an input");
    planner.require(planner.is_int(i) == planner.is_int(0), "it cannot join ints and floats");
    total += shape[axis];
    handles = std::max(handles, planner.handles(i));
  }
  shape[axis] = total;
  planner.check_size(shape);
  std::vector<PlannedValue> parts;
  if (axis < shape.rank() - 1 || planner.is_int(0)) {
    for (std::size_t i = 0; i < planner.input_count(); ++i) parts.push_back(cells_of_type(planner, i, handles));
    return planner.set_output(join(planner, parts, shape, axis, handles));
  }
  for (std::size_t i = 0; i < planner.input_count(); ++i) {
    const std::vector<PlannedValue> own = planner.channel_parts(i);
    parts.insert(parts.end(), own.begin(), own.end());
  }
  // Many parts or narrow ones are slow to read apart.
  const auto is_narrow = [](const PlannedValue& part) { return part.shape.back() < 8; };
  if (parts.size() > kMostChannelParts || std::any_of(parts.begin(), parts.end(), is_narrow)) {
    return planner.set_output(join_channels(planner, parts, shape));
  }
  planner.set_output(shape, std::move(parts), join_channels);
}

Followed follow(Tracer& tracer, const schema::Concat& /*concat*/) {
  const Trace x = tracer.trace(0);
  for (std::size_t i = 1; i < tracer.input_count(); ++i) {
    if (tracer.trace(i) != x) return std::nullopt;
  }
  return follow_if(tracer.output_shape()[x.axis] == tracer.shape(0)[x.axis], x);
}

}  // namespace weightmap::executor
