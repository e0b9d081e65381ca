// Conv, as a matrix product whose rows are the patches of the padded input, read where they lie.
// Kernels of width 3 take Winograd's shortcut where it pays.
#include "runtime/src/base/sizes.h"
#include "runtime/src/operations/operations.h"
#include "runtime/src/operations/window.h"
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

// The product for the first group.
kernels::Product patch_product(const WindowGeometry& geometry, const PlannedValue& kernel, Index groups) {
  const Index filters = kernel.shape.back();
  kernels::Product product{.run_length = geometry.channels / groups,
                           .weights = {nullptr, kernel.encoding(), filters},
                           .columns = filters / groups};
  Index stride = geometry.channels;
  for (int i = 2; i >= 0; --i) {
    const kernels::WindowAxis& axis = geometry.axes[i];
    product.input_rows.lengths[i + 1] = axis.output;
    product.input_rows.strides[i + 1] = axis.stride * stride;
    // Taps that follow one another in memory make one longer run.
    if (product.runs.size() == 1 && product.run_length == axis.dilation * stride) {
      product.run_length *= axis.size;
    } else {
      product.runs.lengths[i + 1] = axis.size;
      product.runs.strides[i + 1] = axis.dilation * stride;
    }
    stride *= axis.input;
  }
  product.input_rows.lengths[0] = geometry.batch;
  product.input_rows.strides[0] = stride;
  const Index rows = product.input_rows.size();
  if (geometry.is_pointwise()) product.input_rows = kernels::Grid::line(rows, geometry.channels);
  product.output_rows = kernels::Grid::line(rows, filters);
  return product;
}

kernels::Product for_group(kernels::Product product, Index group, Index group_channels) {
  const Index column = group * product.columns;
  product.input += group * group_channels;
  product.weights = product.weights.advanced(column);
  product.output += column;
  kernels::Epilogue& epilogue = product.epilogue;
  for (const float** array : {&epilogue.bias, &epilogue.scale, &epilogue.shift, &epilogue.residual}) {
    if (*array != nullptr) *array += column;
  }
  return product;
}

// With few channels the transforms cost more than they save, and with few cells memory bandwidth is the limit anyway.
// Rounding errors reach neighbouring outputs, so a sequence, whose later steps may be filler, is left out.
bool suits_winograd(const WindowGeometry& geometry, Index filters) {
  const kernels::WindowAxis& width = geometry.axes[2];
  return geometry.spatial_rank >= 2 && width.size == 3 && width.stride == 1 && width.dilation == 1 &&
         width.output >= 6 && geometry.output_lines() * width.output >= 48 && filters >= 32 &&
         geometry.channels >= 16 && geometry.taps() * static_cast<double>(geometry.channels) >= 3 * 96;
}

// Returns [point, batch, padded depth, padded height, group of cells, channel].
PlannedValue transform_input(Planner& planner, const PlannedValue& x, const WindowGeometry& geometry) {
  const auto padded = [&](int i) { return geometry.axes[i].before + geometry.axes[i].input + geometry.after[i]; };
  const PlannedValue y =
      planner.temporary({kernels::kWinogradPoints, geometry.batch, padded(0), padded(1),
                         divide_up(geometry.axes[2].output, kernels::kWinogradOutputs), geometry.channels});
  const Cost cost = elementwise_cost(y.shape.count());
  planner.label_next_step("Winograd input");
  planner.add_step({x.buffer, y.buffer}, y, {cost}, [=, input = x.buffer](const StepContext& context) {
    context.split(y.shape.count(1, 4), cost, [&](Range lines) {
      const auto& [depth, height, width] = geometry.axes;
      for (Index line = lines.begin; line < lines.end; ++line) {
        const Index row = line % y.shape[3] - height.before;
        const Index plane = line / y.shape[3] % y.shape[2] - depth.before;
        const Index source = (line / y.shape[3] / y.shape[2] * depth.input + plane) * height.input + row;
        const bool inside = row >= 0 && row < height.input && plane >= 0 && plane < depth.input;
        context.kernels.winograd_input(
            inside ? context.data(input) + source * width.input * geometry.channels : nullptr, width, geometry.channels,
            context.data(y.buffer) + line * y.shape.stride(3), y.shape.stride(0));
      }
    });
  });
  return y;
}

Producer winograd_producer(Planner& planner, const PlannedValue& x, const PlannedValue& kernel,
                           WindowGeometry geometry) {
  const PlannedValue points = transform_input(planner, x, geometry);
  const Index output_width = geometry.axes[2].output;
  geometry.axes[0].input = points.shape[2];
  geometry.axes[1].input = points.shape[3];
  geometry.axes[2] = {.input = points.shape[4], .output = points.shape[4]};
  const kernels::WinogradProduct winograd{patch_product(geometry, kernel, 1), points.shape.stride(0), output_width};
  const Cost cost = product_work(winograd.product, kernels::kWinogradPoints).cost;
  const auto run = [=, input = points.buffer, weights = kernel.buffer](
                       const StepContext& context, const kernels::Epilogue& epilogue, float* output) {
    kernels::WinogradProduct bound = winograd;
    bound.product = located(winograd.product, context.data(input), context.data<void>(weights), output, epilogue);
    split_product(context, bound.product, cost, [&](Range rows, Range columns) {
      context.kernels.winograd_product(bound, rows, columns, thread_workspace());
    });
  };
  // A profile shows the multiplications of direct convolution, so that layers can be compared.
  const double plain =
      static_cast<double>(geometry.output_lines() * output_width) * static_cast<double>(kernel.shape.count());
  return {.reads = {points.buffer, kernel.buffer}, .work = {cost, plain}, .run = run};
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
    producer.run_rows = [product, input = x.buffer, weights = kernel.buffer](
                            const StepContext& context, const kernels::Epilogue& epilogue, float* output, Range rows) {
      context.kernels.product(located(product, context.data(input), context.data<void>(weights), output, epilogue),
                              rows, {0, product.columns}, thread_workspace());
    };
  }
  return producer;
}

}  // namespace

void plan(Planner& planner, const schema::Conv& conv) {
  const PlannedValue kernel = planner.weights(1);
  const int rank = planner.shape(0).rank();
  planner.require_rank(kernel.shape, rank, rank, "the kernel");
  WindowGeometry geometry = slide_window(planner, *conv.window(), kernel.shape);
  const Index groups = conv.groups();
  const Index filters = kernel.shape.back();
  const Index group_channels = kernel.shape[rank - 2];
  planner.require(groups >= 1 && filters % groups == 0, filters, " filters do not make ", groups, " groups");
  planner.require(geometry.channels == group_channels * groups, "it takes ", group_channels * groups,
                  " channels, but gets ", geometry.channels);
  const Shape shape = geometry.output_shape(planner, filters);
  const Buffer bias = planner.optional_floats(2, {filters}, "the bias");
  const PlannedValue x = take_over_padding(planner, geometry) ? planner.padded_value(0) : planner.floats(0);
  Producer producer = groups == 1 && suits_winograd(geometry, filters)
                          ? winograd_producer(planner, x, kernel, geometry)
                          : patch_producer(planner, x, kernel, geometry, groups);
  producer.fusion.bias = bias;
  planner.set_output(shape, std::move(producer));
}

Followed follow(Tracer& tracer, const schema::Conv& conv) {
  return follow_window(tracer, *conv.window(), tracer.shape(1));
}

}  // namespace weightmap::executor
