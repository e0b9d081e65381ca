// Conv, as a matrix product whose rows are the patches of the padded input, read where they lie.
#include "runtime/src/executor/operations/operations.h"
#include "runtime/src/executor/operations/window.h"
#include "runtime/src/executor/products.h"

namespace weightmap::executor {
namespace {

Value pad_for_window(Planner& planner, const Value& x, WindowGeometry& geometry) {
  Padding padding{x, {0}, {0}};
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
kernels::Product patch_product(const WindowGeometry& geometry, const Value& kernel, Index groups) {
  const Index filters = kernel.shape.back();
  kernels::Product product{.run_length = geometry.channels / groups,
                           .weights = {nullptr, kernel.dtype, filters},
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
  product.output_rows = kernels::Grid::line(product.input_rows.size(), filters);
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

}  // namespace

void plan(Planner& planner, const schema::Conv& conv) {
  const Value kernel = planner.weights(1);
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
  const Fusion fusion{.bias = planner.optional_floats(2, {filters}, "the bias")};

  const Value x = pad_for_window(planner, take_over_padding(planner, geometry), geometry);
  const kernels::Product product = patch_product(geometry, kernel, groups);
  planner.set_output(shape, {.reads = {x.buffer, kernel.buffer},
                             .work = product_work(product, groups),
                             .fusion = fusion,
                             .run = [=, input = x.buffer, weights = kernel.buffer](
                                        const Context& context, const kernels::Epilogue& epilogue, float* output) {
                               const kernels::Product first =
                                   located(product, context.data(input), context.data<void>(weights), output, epilogue);
                               run_products(context, first, groups,
                                            [&](Index group) { return for_group(first, group, group_channels); });
                             }});
}

}  // namespace weightmap::executor
