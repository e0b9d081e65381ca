#include "converter/src/frontends/keras/layers/convolution.h"

#include <algorithm>

#include "converter/src/frontends/keras/layers/addition.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

Value keras1_kernel(LayerCall& call, const std::string& role, const Shape& shape, bool channels_first) {
  if (!channels_first) return call.weight(role, shape);
  return call.derive(role + "_channels_last", keras1_kernel_to_last(call, role, shape));
}

/// Keras 1 stores the kernel of a Conv1D as that of a 2-D convolution of width 1, channels-first in early releases.
Value keras1_conv1d_kernel(LayerCall& call, Shape shape) {
  shape.insert(shape.begin() + 1, 1);
  const Shape& stored = call.source("kernel").shape;
  const bool channels_last = stored.size() == 4 && stored[0] == shape[0] && stored[1] == 1 && stored[3] == shape[3];
  return squeeze(keras1_kernel(call, "kernel", shape, !channels_last), {1});
}

Value convolution_kernel(LayerCall& call, const Shape& shape, bool channels_first) {
  if (!call.has(quirk::kernel_follows_data_format)) return unflipped_kernel(call, shape);
  if (call.layer.spatial_rank() == 1) return keras1_conv1d_kernel(call, shape);
  return keras1_kernel(call, "kernel", shape, channels_first);
}

void convolution_weights(WeightList& list) {
  const std::int64_t filters = list.size("filters");
  Shape kernel = list.window({kAnyLength, filters});
  if (list.has(quirk::kernel_follows_data_format) && list.layer.class_name == "Conv1D") {
    kernel.assign(4, kAnyLength);  // The order of the axes changed between releases.
  } else if (list.has(quirk::kernel_follows_data_format) && list.option("data_format").text() == "channels_first") {
    kernel = list.window({});
    kernel.insert(kernel.begin(), {filters, kAnyLength});
  }
  list.add("kernel", kernel);
  list.add_bias(Shape{filters});
}

KerasTensors convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t filters = call.options.count("filters");
  const std::int64_t groups = call.options.count("groups", 1);
  // tf.keras treats any surplus leading axes as part of the batch.
  const Value given = call.finish_options().only_float();
  const std::int64_t batch_rank = std::max<std::int64_t>(given.rank() - call.layer.spatial_rank() - 1, 1);
  const Value x = layer.to_last(merge_axes(given, given.axis(0), batch_rank));
  const Shape shape = layer.kernel_shape(x.length(-1) == kUnknown ? kUnknown : x.length(-1) / groups, filters);
  const Value kernel = convolution_kernel(call, shape, layer.channels.first());
  const Value y =
      layer.output(call, filters, [&](const auto& bias) { return conv(x, kernel, bias, layer.window, groups); });
  return {split_axis(y, 0, lengths_of(given, 0, batch_rank))};
}

Value depthwise_kernel(LayerCall& call, const Convolution& layer, const std::string& role, const Shape& shape) {
  const bool is_strided = std::ranges::max(layer.window.strides) > 1;
  const bool is_dilated = std::ranges::max(layer.window.dilations) > 1;
  if (is_strided && is_dilated && call.has(quirk::depthwise_misapplies_stride_with_dilation)) {
    refuse("it has both a stride and a dilation, which TensorFlow before 2.12 does not compute as a convolution");
  }
  if (call.has(quirk::kernels_are_flipped)) refuse("Theano's kernels for it are not supported");
  return keras1_kernel(call, role, shape, call.has(quirk::kernel_follows_data_format) && layer.channels.first());
}

void depthwise_convolution_weights(WeightList& list) {
  keras::Weight& kernel = list.add("depthwise_kernel", list.window({kAnyLength, list.size("depth_multiplier", 1)}));
  if (list.has(quirk::depthwise_kernel_has_plain_name)) kernel.name = "kernel";
  list.add_bias(Shape{kAnyLength});
}

KerasTensors depthwise_convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t multiplier = call.options.count("depth_multiplier", 1);
  call.options.ignore({"groups", "filters"});  // Inherited from Conv2D, and never used.
  const Value x = layer.input(call);
  const Value kernel = depthwise_kernel(call, layer, "depthwise_kernel", layer.kernel_shape(x.length(-1), multiplier));
  return {layer.output(call, kernel.length(-2) * multiplier,
                       [&](const auto& bias) { return depthwise_conv(x, kernel, bias, layer.window); })};
}

void separable_convolution_weights(WeightList& list) {
  const Shape depthwise = list.window({kAnyLength, list.size("depth_multiplier", 1)});
  Shape pointwise(depthwise.size() - 2, 1);
  pointwise.insert(pointwise.end(), {kAnyLength, list.size("filters")});
  const bool reversed =
      list.has(quirk::kernel_follows_data_format) && list.option("data_format").text() == "channels_first";
  list.add("depthwise_kernel", reversed ? Shape(4, kAnyLength) : depthwise);
  list.add("pointwise_kernel", reversed ? Shape(4, kAnyLength) : pointwise);
  list.add_bias(Shape{list.size("filters")});
}

KerasTensors separable_convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t multiplier = call.options.count("depth_multiplier", 1);
  const std::int64_t filters = call.options.count("filters");
  call.options.ignore("groups");
  const Value x = layer.input(call);
  const Value kernel = depthwise_kernel(call, layer, "depthwise_kernel", layer.kernel_shape(x.length(-1), multiplier));
  const Value spread = depthwise_conv(x, kernel, {}, layer.window);
  const Integers ones(call.layer.spatial_rank(), 1);
  const Integers zeros(call.layer.spatial_rank(), 0);
  const Value pointwise = depthwise_kernel(call, layer, "pointwise_kernel", joined(ones, {spread.length(-1), filters}));
  const Window single_cell{ones, ones, ones, false, zeros, zeros};
  return {layer.output(call, filters, [&](const auto& bias) { return conv(spread, pointwise, bias, single_cell, 1); })};
}

}  // namespace

Value Convolution::output(LayerCall& call, std::int64_t filters,
                          const std::function<Value(const std::optional<Value>&)>& convolve) const {
  const std::optional<Value> bias = call.weight_if(use_bias, "bias", {filters});
  const Value y = channels.restore(convolve(bias));
  const Shape bias_shape = joined({filters}, Shape(window.size.size(), 1));
  if (bias && channels.first() && misplaced_bias_axis(call.context.quirks, y.shape, bias_shape)) {
    return activation.apply(channels.restore(convolve(std::nullopt)) + *bias);
  }
  return activation.apply(y);
}

SourceTensor keras1_kernel_to_last(LayerCall& call, const std::string& role, const Shape& shape) {
  const Shape stored = joined({shape.back(), shape[shape.size() - 2]}, Shape(shape.begin(), shape.end() - 2));
  return permuted(call.source(role, stored), joined(count_from(2, std::ssize(shape)), {1, 0}));
}

Value unflipped_kernel(LayerCall& call, const Shape& shape, const std::string& role) {
  if (!call.has(quirk::kernels_are_flipped)) return call.weight(role, shape);
  const auto rank = std::ssize(shape);
  return call.derive("flipped_" + role, permuted(call.source(role, shape), count_from(0, rank), rank - 2));
}

LayerClasses convolution_classes() {
  return {
      {.names = {"Conv1D", "Conv2D", "Conv3D"},
       .weights = convolution_weights,
       .lower = convolution,
       .former_names = {{"Convolution1D", "Conv1D"},
                        {"Convolution2D", "Conv2D"},
                        {"Convolution3D", "Conv3D"},
                        {"AtrousConvolution1D", "Conv1D"},
                        {"AtrousConvolution2D", "Conv2D"}}},
      {.names = {"DepthwiseConv1D", "DepthwiseConv2D"},
       .weights = depthwise_convolution_weights,
       .lower = depthwise_convolution},
      {.names = {"SeparableConv1D", "SeparableConv2D"},
       .weights = separable_convolution_weights,
       .lower = separable_convolution,
       .former_names = {{"SeparableConvolution2D", "SeparableConv2D"}}},
  };
}

}  // namespace weightmap::converter::lowering
