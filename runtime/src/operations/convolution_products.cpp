#include "runtime/src/operations/convolution_products.h"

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

}  // namespace weightmap::executor
