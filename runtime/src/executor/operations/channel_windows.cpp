// DepthwiseConv and Pool.
#include "runtime/src/executor/operations/operations.h"
#include "runtime/src/executor/operations/window.h"

namespace weightmap::executor {
namespace {

Cost window_cost(const WindowGeometry& geometry, const Shape& output) {
  return elementwise_cost(output.count()) * (1 + geometry.taps() / 16);
}

}  // namespace

void plan(Planner& planner, const schema::DepthwiseConv& conv) {
  const Value kernel = planner.floats(1);
  const int rank = planner.shape(0).rank();
  planner.require_rank(kernel.shape, rank, rank, "the kernel");
  WindowGeometry geometry = slide_window(planner, *conv.window(), kernel.shape);
  planner.require(geometry.channels == kernel.shape[rank - 2], "it takes ", kernel.shape[rank - 2],
                  " channels, but gets ", geometry.channels);
  Value x = take_over_padding(planner, geometry);
  if (const Index multiplier = kernel.shape.back(); multiplier > 1) {
    Shape factors;
    for (int axis = 0; axis < rank; ++axis) factors.push_back(axis == rank - 1 ? multiplier : 1);
    x = repeat_cells(planner, x, factors);
  }
  const Index channels = x.shape.back();
  const Shape shape = geometry.output_shape(planner, channels);
  const Cost cost = window_cost(geometry, shape);
  const auto run = [=, input = x.buffer, weights = kernel.buffer](const Context& context,
                                                                  const kernels::Epilogue& epilogue, float* output) {
    const kernels::ChannelWindow window{context.data(input), output, geometry.axes, channels};
    context.split(geometry.output_lines(), cost,
                  [&](Range lines) { context.kernels.depthwise(window, context.data(weights), epilogue, lines); });
  };
  planner.set_output(shape, {.reads = {x.buffer, kernel.buffer},
                             .work = {cost, static_cast<double>(shape.count()) * geometry.taps()},
                             .fusion = {.bias = planner.optional_floats(2, {channels}, "the bias")},
                             .run = run});
}

void plan(Planner& planner, const schema::Pool& pool) {
  const Value x = planner.floats(0);
  const auto listed = graph::span_of(pool.size());
  planner.require(std::ssize(listed) == x.shape.rank() - 2, "its window has ", listed.size(),
                  " axes, but the input has ", x.shape.rank(), " with batch and channels");
  Shape sizes;
  for (const std::int32_t size : listed) sizes.push_back(size);
  const WindowGeometry geometry = slide_window(planner, *pool.window(), sizes);
  const Value y = planner.output(geometry.output_shape(planner, geometry.channels));
  const bool maximum = pool.function() == schema::PoolFunction::maximum;
  const Cost cost = window_cost(geometry, y.shape);
  planner.add_step({x.buffer, y.buffer}, y, {cost}, [=](const Context& context) {
    const kernels::ChannelWindow window{context.data(x.buffer), context.data(y.buffer), geometry.axes,
                                        geometry.channels};
    const auto kernel = maximum ? context.kernels.max_pool : context.kernels.average_pool;
    context.split(geometry.output_lines(), cost, [&](Range lines) { kernel(window, lines); });
  });
}

}  // namespace weightmap::executor
