// Pad.
#include <bit>
#include <cstring>

#include "runtime/src/operations/history.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

// Writes the padded value in one pass, in storage order.
class Padder {
 public:
  Padder(const DeferredPad& padding, const Shape& padded, schema::PadMode mode) : mode_(mode) {
    fill_ = padding.source.dtype == DType::i32 ? std::bit_cast<float>(static_cast<std::int32_t>(padding.fill))
                                               : padding.fill;
    for (int axis = 0; axis < padded.rank(); ++axis) {
      axes_[axis] = {padding.before[axis], padding.source.shape[axis], padded[axis], padding.source.shape.stride(axis),
                     padded.stride(axis)};
      if (padded[axis] != padding.source.shape[axis]) last_ = axis;
    }
    while (first_ < last_ && padded[first_] == 1) ++first_;
  }

  void run(const StepContext& context, const float* source, float* target) const {
    const Axis& axis = axes_[first_];
    context.split(axis.padded, elementwise_cost(axis.padded * axis.target_stride),
                  [&](Range cells) { write(first_, cells, source, target); });
  }

 private:
  struct Axis {
    Index before, length, padded, source_stride, target_stride;
  };

  void write(int position, Range cells, const float* source, float* target) const {
    const Axis& axis = axes_[position];
    const Index inside_begin = std::clamp(axis.before, cells.begin, cells.end);
    const Index inside_end = std::clamp(axis.before + axis.length, cells.begin, cells.end);
    const auto copy = [&](Index from, Index to, Index count) {
      if (position == last_) {
        std::memcpy(target + to * axis.target_stride, source + from * axis.source_stride,
                    count * axis.target_stride * sizeof(float));
        return;
      }
      for (Index i = 0; i < count; ++i) {
        write(position + 1, {0, axes_[position + 1].padded}, source + (from + i) * axis.source_stride,
              target + (to + i) * axis.target_stride);
      }
    };
    const auto border = [&](Range range) {
      if (mode_ == schema::PadMode::constant) {
        std::fill_n(target + range.begin * axis.target_stride, range.size() * axis.target_stride, fill_);
        return;
      }
      const Index edge = mode_ == schema::PadMode::reflect ? 0 : 1;
      for (Index cell = range.begin; cell < range.end; ++cell) {
        const Index outside = cell - axis.before;
        copy(outside < 0 ? -outside - edge : 2 * (axis.length - 1) + edge - outside, cell, 1);
      }
    };
    border({cells.begin, inside_begin});
    if (inside_begin < inside_end) copy(inside_begin - axis.before, inside_begin, inside_end - inside_begin);
    border({inside_end, cells.end});
  }

  std::array<Axis, kAnyRank> axes_{};
  int first_ = 0;
  int last_ = 0;  // Axes after it have no padding.
  schema::PadMode mode_;
  float fill_;
};

Shape padded_shape(const DeferredPad& padding) {
  Shape shape = padding.source.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] += padding.before[axis] + padding.after[axis];
  return shape;
}

PlannedValue pad_with_mode(Planner& planner, const DeferredPad& padding, schema::PadMode mode) {
  const PlannedValue& x = padding.source;
  const Shape shape = padded_shape(padding);
  if (shape == x.shape) return x;
  const PlannedValue y = planner.temporary(shape, x.dtype);
  planner.label_next_step("Pad");
  planner.add_step(
      {x.buffer, y.buffer}, y, {elementwise_cost(shape.count())},
      [padder = Padder(padding, shape, mode), source = x.buffer, target = y.buffer](const StepContext& context) {
        padder.run(context, context.data(source), context.data(target));
      });
  return y;
}

}  // namespace

PlannedValue pad(Planner& planner, const DeferredPad& padding) {
  return pad_with_mode(planner, padding, schema::PadMode::constant);
}

void plan(Planner& planner, const schema::Pad& pad) {
  DeferredPad padding{.source = {planner.shape(0)}, .fill = pad.value(), .apply = executor::pad};
  const Shape& shape = padding.source.shape;
  if (planner.has_input(1)) {
    const std::span<const Index> amounts = planner.planned(1, Index{2} * shape.rank());
    for (std::size_t i = 0; i < amounts.size(); ++i)
      (i % 2 == 0 ? padding.before : padding.after).push_back(amounts[i]);
  } else {
    const auto before = graph::span_of(pad.before());
    const auto after = graph::span_of(pad.after());
    planner.require(std::ssize(before) == shape.rank() && before.size() == after.size(), "it needs amounts for ",
                    shape.rank(), " axes");
    padding.before = to_shape(before);
    padding.after = to_shape(after);
  }
  planner.require(!planner.is_int(0) || std::abs(pad.value()) < 0x1p31F, "its value is not an int");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [least, most] = std::minmax(padding.before[axis], padding.after[axis]);
    planner.require(least >= 0, "an amount is negative");
    planner.require(most <= std::numeric_limits<std::int32_t>::max(), "an amount of ", most, " is too large");
    const Index mirrored = shape[axis] - (pad.mode() == schema::PadMode::reflect ? 1 : 0);
    planner.require(pad.mode() == schema::PadMode::constant || most <= mirrored, "it cannot mirror more than ",
                    mirrored, " cells of axis ", axis);
  }
  if (const History* history = planner.history()) {
    padding.source = with_history(planner, pad.value());
    padding.before[history->axis] = 0;
    return planner.set_output(executor::pad(planner, padding));
  }
  if (pad.mode() == schema::PadMode::constant) return planner.set_output(padded_shape(padding), padding);
  padding.source = planner.value(0);
  planner.set_output(pad_with_mode(planner, padding, pad.mode()));
}

Followed follow(Tracer& tracer, const schema::Pad& pad) {
  if (!tracer.first_input_if(true)) return std::nullopt;
  Trace x = tracer.trace(0);
  const Index added = tracer.output_shape()[x.axis] - tracer.shape(0)[x.axis];
  if (added == 0) return x;
  if (!tracer.has_steps(0)) return std::nullopt;
  const Index before = tracer.has_input(1) ? tracer.planned(1)[2 * x.axis].value : pad.before()->Get(x.axis);
  if (before != added || pad.mode() != schema::PadMode::constant)
    return tracer.needs_whole("its padding is not causal");
  tracer.keep_history(before);
  x.overlap += before;
  return x;
}

}  // namespace weightmap::executor
