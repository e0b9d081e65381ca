// Conv, as a matrix product whose rows are the patches of the padded input, read where they lie.
// Kernels of width 3 and 5 take Winograd's shortcut where it pays.
#include "runtime/src/operations/bands.h"
#include "runtime/src/operations/convolution_products.h"
#include "runtime/src/operations/history.h"
#include "runtime/src/operations/operations.h"
#include "runtime/src/operations/winograd.h"
#include "runtime/src/planner/products.h"

namespace weightmap::executor {
namespace {

PlannedValue pad_for_window(Planner& planner, const PlannedValue& x, WindowGeometry& geometry) {
  DeferredPad padding{x, {0}, {0}};
  for (int axis = 1; axis <= geometry.spatial_rank; ++axis) {
    kernels::WindowAxis& window = geometry.axes[geometry.position(axis)];
    padding.before.push_back(window.before);
    padding.after.push_back(geometry.after[geometry.position(axis)]);
    window.input += padding.before.back() + padding.after.back();
    window.before = 0;
  }
  padding.before.push_back(0);
  padding.after.push_back(0);
  return pad(planner, padding);
}

kernels::Product for_group(kernels::Product product, Index group, Index group_channels) {
  const Index column = group * product.columns;
  product.input += group * group_channels;
  product.weights = product.weights.advanced(column);
  product.output += column;
  product.epilogue = product.epilogue.advanced(column);
  return product;
}

Producer patch_producer(Planner& planner, const PlannedValue& unpadded, const PlannedValue& kernel,
                        WindowGeometry geometry, Index groups) {
  const PlannedValue x = pad_for_window(planner, unpadded, geometry);
  const kernels::Product product = patch_product(geometry, kernel, groups);
  const auto run = [=, group_channels = geometry.channels / groups, input = x.buffer, weights = kernel.buffer](
                       const StepContext& context, const kernels::Epilogue& epilogue, float* output) {
    const kernels::Product first = located(product, context.data(input), context.data<void>(weights), output, epilogue);
    run_products(context, first, groups, [&](Index group) { return for_group(first, group, group_channels); });
  };
  Producer producer{.reads = {x.buffer, kernel.buffer}, .work = product_work(product, groups), .run = run};
  if (groups == 1) {
    producer.run_part = [product, input = x.buffer, weights = kernel.buffer](const StepContext& context,
                                                                             const kernels::Epilogue& epilogue,
                                                                             float* output, Range rows, Range columns) {
      kernels::Product part =
          located(product, context.data(input), context.data<void>(weights), output - columns.begin, epilogue);
      part.output_rows.strides[3] = columns.size();
      part.continues = true;
      context.kernels.product(part, rows, columns, thread_workspace());
    };
  }
  return producer;
}

Producer convolution_producer(Planner& planner, const PlannedValue& kernel, WindowGeometry geometry, Index groups) {
  std::optional<PlannedValue> x;
  if (planner.history() != nullptr) {
    x = with_history(planner, geometry);
  } else if (take_over_padding(planner, geometry)) {
    x = planner.padded_value(0);
  } else if (groups == 1 && geometry.is_pointwise() && planner.padding(0) == nullptr) {
    if (const auto source = planner.take_producer(0, [](const Producer& each) { return each.run_bands != nullptr; })) {
      return banded_product(std::move(*source), patch_product(geometry, kernel, 1), kernel.buffer);
    }
  }
  return groups == 1 && suits_winograd(geometry, kernel)
             ? winograd_producer(x ? std::vector{*x} : planner.channel_parts(0), kernel, geometry)
             : patch_producer(planner, x ? *x : planner.floats(0), kernel, geometry, groups);
}

}  // namespace

void plan(Planner& planner, const schema::Conv& conv) {
  const PlannedValue kernel = planner.weights(1);
  const int rank = planner.shape(0).rank();
  planner.require_rank(kernel.shape, rank, rank, "the kernel");
  const WindowGeometry geometry = slide_window(planner, *conv.window(), kernel.shape);
  const Index groups = conv.groups();
  const Index filters = kernel.shape.back();
  const Index group_channels = kernel.shape[rank - 2];
  planner.require(groups >= 1 && filters % groups == 0, filters, " filters do not make ", groups, " groups");
  planner.require(geometry.channels == group_channels * groups, "it takes ", group_channels * groups,
                  " channels, but gets ", geometry.channels);
  if (groups > 1 && group_channels == 1) {
    Shape by_channel = kernel.shape;
    by_channel[rank - 2] = groups;
    by_channel.back() = filters / groups;
    return plan_depthwise(planner, *conv.window(), planner.widened(kernel).with_shape(by_channel));
  }
  const Shape shape = geometry.output_shape(planner, filters);
  const Buffer bias = planner.optional_floats(2, {filters}, "the bias");
  Producer producer = convolution_producer(planner, kernel, geometry, groups);
  producer.fusion.bias = bias;
  planner.set_output(shape, std::move(producer));
}

Followed follow(Tracer& tracer, const schema::Conv& conv) {
  return follow_sliding_window(tracer, *conv.window(), tracer.shape(1), true);
}

}  // namespace weightmap::executor
