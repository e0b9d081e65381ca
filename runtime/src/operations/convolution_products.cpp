#include "runtime/src/operations/convolution_products.h"

#include "runtime/src/base/sizes.h"
#include "runtime/src/planner/products.h"

namespace weightmap::executor {

const float* Images::line(const WindowGeometry& geometry, Index padded_line) const {
  const auto& [depth, height, width] = geometry.axes;
  const Index padded_plane = padded_line / geometry.padded_length(1);
  const Index row = padded_line % geometry.padded_length(1) - height.before;
  const Index plane = padded_plane % geometry.padded_length(0) - depth.before;
  if (row < 0 || row >= height.input || plane < 0 || plane >= depth.input) return nullptr;
  const Index example = padded_plane / geometry.padded_length(0);
  return data + example * example_stride + (plane * height.input + row) * width.input * geometry.channels;
}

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

// With few channels the transforms cost more than they save, and with few cells memory bandwidth is the limit anyway.
// Rounding errors reach neighbouring outputs, so a sequence, whose later steps may be filler, is left out.
bool suits_winograd(const WindowGeometry& geometry, Index filters) {
  const kernels::WindowAxis& width = geometry.axes[2];
  return geometry.spatial_rank >= 2 && width.size == 3 && width.stride == 1 && width.dilation == 1 &&
         width.output >= 6 && geometry.output_lines() * width.output >= 48 && filters >= 32 &&
         geometry.channels >= 16 && geometry.taps() * static_cast<double>(geometry.channels) >= 3 * 96;
}

Shape winograd_input_shape(const WindowGeometry& geometry) {
  const Index groups = divide_up(geometry.axes[2].output, kernels::kWinogradOutputs);
  return {kernels::kWinogradPoints,  geometry.batch, geometry.padded_length(0),
          geometry.padded_length(1), groups,         geometry.channels};
}

void transform_for_winograd(const StepContext& context, const WindowGeometry& geometry, const Images& images,
                            float* points) {
  const Shape shape = winograd_input_shape(geometry);
  context.split(shape.count(1, 4), elementwise_cost(shape.count()), [&](Range lines) {
    for (Index line = lines.begin; line < lines.end; ++line) {
      context.kernels.winograd_input(images.line(geometry, line), geometry.axes[2], geometry.channels,
                                     points + line * shape.stride(3), shape.stride(0));
    }
  });
}

kernels::WinogradProduct winograd_product(WindowGeometry geometry, const PlannedValue& kernel) {
  const Shape points = winograd_input_shape(geometry);
  const Index output_width = geometry.axes[2].output;
  geometry.axes[0].input = points[2];
  geometry.axes[1].input = points[3];
  geometry.axes[2] = {.input = points[4], .output = points[4]};
  return {patch_product(geometry, kernel, 1), points.stride(0), output_width};
}

Cost winograd_cost(const kernels::WinogradProduct& winograd) {
  return product_work(winograd.product, kernels::kWinogradPoints).cost;
}

void run_winograd(const StepContext& context, const kernels::WinogradProduct& winograd) {
  split_product(context, winograd.product, winograd_cost(winograd), [&](Range rows, Range columns) {
    context.kernels.winograd_product(winograd, rows, columns, thread_workspace());
  });
}

}  // namespace weightmap::executor
