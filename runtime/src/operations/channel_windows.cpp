// DepthwiseConv and Pool.
#include "runtime/src/operations/bands.h"
#include "runtime/src/operations/history.h"
#include "runtime/src/operations/operations.h"
#include "runtime/src/operations/window.h"

namespace weightmap::executor {
namespace {

Cost window_cost(const WindowGeometry& geometry, const Shape& output) {
  return elementwise_cost(output.count()) * (1 + geometry.taps() / 16);
}

Producer whole_depthwise(const PlannedValue& x, const WindowGeometry& geometry, Buffer kernel, Work work) {
  const auto run = [=, input = x.buffer, channels = x.shape.back()](const StepContext& context,
                                                                    const kernels::Epilogue& epilogue, float* output) {
    const kernels::ChannelWindow window{context.data(input), output, geometry.axes, channels};
    context.split(geometry.output_lines(), work.cost,
                  [&](Range lines) { context.kernels.depthwise(window, context.data(kernel), epilogue, lines); });
  };
  return {.reads = {x.buffer, kernel}, .work = work, .run = run};
}

PlannedValue add_pool(Planner& planner, const PlannedValue& x, const WindowGeometry& geometry, bool maximum) {
  const PlannedValue y = planner.temporary(geometry.output_shape(planner, geometry.channels));
  const Cost cost = window_cost(geometry, y.shape);
  planner.add_step({x.buffer, y.buffer}, y, {cost}, [=](const StepContext& context) {
    const kernels::ChannelWindow window{context.data(x.buffer), context.data(y.buffer), geometry.axes,
                                        geometry.channels};
    const auto kernel = maximum ? context.kernels.max_pool : context.kernels.average_pool;
    context.split(geometry.output_lines(), cost, [&](Range lines) { kernel(window, lines); });
  });
  return y;
}

// Windows that overlap this much share enough, if each line is pooled first.
bool suits_two_passes(const kernels::WindowAxis& height, const kernels::WindowAxis& width) {
  return width.size >= 5 && height.size >= 5 * height.stride && height.output >= 5;
}

}  // namespace

void plan_depthwise(Planner& planner, const schema::Window& window, const PlannedValue& kernel) {
  const int rank = planner.shape(0).rank();
  planner.require_rank(kernel.shape, rank, rank, "the kernel");
  WindowGeometry geometry = slide_window(planner, window, kernel.shape);
  planner.require(geometry.channels == kernel.shape[rank - 2], "it takes ", kernel.shape[rank - 2],
                  " channels, but gets ", geometry.channels);
  const Index multiplier = kernel.shape.back();
  const Shape shape = geometry.output_shape(planner, planner.times(geometry.channels, multiplier));
  const Work work{window_cost(geometry, shape), static_cast<double>(shape.count()) * geometry.taps()};
  const bool has_history = planner.history() != nullptr;
  const bool inside_padding = !has_history && take_over_padding(planner, geometry);
  const bool may_join = !has_history && (inside_padding || planner.padding(0) == nullptr) && multiplier == 1;
  const auto is_wanted = [&](const Producer& source) { return may_join && suits_bands(geometry, source); };
  Producer producer;
  if (const std::unique_ptr<Producer> source = planner.take_producer(0, std::cref(is_wanted))) {
    producer = banded_depthwise(std::move(*source), geometry, kernel.buffer, work);
  } else {
    Shape factors;
    for (int axis = 0; axis < rank; ++axis) factors.push_back(axis == rank - 1 ? multiplier : 1);
    const PlannedValue cells = has_history      ? with_history(planner, geometry)
                               : inside_padding ? planner.padded_value(0)
                                                : planner.floats(0);
    const PlannedValue x = repeat_cells(planner, cells, factors);
    producer = whole_depthwise(x, geometry, kernel.buffer, work);
  }
  producer.fusion.bias = planner.optional_floats(2, {shape.back()}, "the bias");
  planner.set_output(shape, std::move(producer));
}

void plan(Planner& planner, const schema::DepthwiseConv& conv) {
  plan_depthwise(planner, *conv.window(), planner.floats(1));
}

Followed follow(Tracer& tracer, const schema::DepthwiseConv& conv) {
  return follow_sliding_window(tracer, *conv.window(), tracer.shape(1), true);
}

void plan(Planner& planner, const schema::Pool& pool) {
  PlannedValue x = planner.floats(0);
  const auto listed = graph::span_of(pool.size());
  planner.require(std::ssize(listed) == x.shape.rank() - 2, "its window has ", listed.size(),
                  " axes, but the input has ", x.shape.rank(), " with batch and channels");
  WindowGeometry geometry = slide_window(planner, *pool.window(), to_shape(listed));
  const bool maximum = pool.function() == schema::PoolFunction::maximum;
  if (auto& [depth, height, width] = geometry.axes; suits_two_passes(height, width)) {
    WindowGeometry along_lines = geometry;
    for (const int i : {0, 1})
      along_lines.axes[i] = {.input = geometry.axes[i].input, .output = geometry.axes[i].input};
    x = add_pool(planner, x, along_lines, maximum);
    width = {.input = width.output, .output = width.output};
  }
  planner.set_output(add_pool(planner, x, geometry, maximum));
}

Followed follow(Tracer& tracer, const schema::Pool& pool) {
  return follow_sliding_window(tracer, *pool.window(), to_shape(graph::span_of(pool.size())), false);
}

}  // namespace weightmap::executor
