#include <algorithm>

#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/channels.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/layers/windows.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

/// What every convolution layer has.
struct Convolution {
  explicit Convolution(LayerCall& call)
      : window(read_convolution_window(call)),
        channels(call.options),
        use_bias(call.options.flag("use_bias", true)),
        activation(read_activation(call)) {
    call.options.ignore("rank");
    if (call.has(quirk::kernels_are_flipped) && call.has(quirk::kernel_follows_data_format))
      refuse("Keras 1 on Theano is not supported");
  }

  [[nodiscard]] Value input(LayerCall& call) const { return to_last(call.finish_options().only_float()); }
  [[nodiscard]] Value to_last(const Value& x) const {
    x.expect_rank(std::ssize(window.size) + 2);
    return channels.to_last(x);
  }
  [[nodiscard]] Shape kernel_shape(std::int64_t in, std::int64_t out) const { return joined(window.size, {in, out}); }
  [[nodiscard]] Results output(const Value& y) const { return {activation.apply(channels.restore(y))}; }

  Window window;
  Channels channels;
  bool use_bias;
  Activation activation;
};

/// The kernel as a correlation needs it.
Value unflipped_kernel(LayerCall& call, const Shape& shape) {
  if (!call.has(quirk::kernels_are_flipped)) return call.weight("kernel", shape);
  const auto rank = std::ssize(shape);
  return call.derive("flipped_kernel", permuted(call.source("kernel", shape), count_from(0, rank), rank - 2));
}

/// Keras 1 stores a channels-first kernel as (out, in, size...).
Value keras1_kernel(LayerCall& call, const std::string& role, const Shape& shape, bool channels_first) {
  if (!channels_first) return call.weight(role, shape);
  const Shape stored = joined({shape.back(), shape[shape.size() - 2]}, Shape(shape.begin(), shape.end() - 2));
  return call.derive(role + "_channels_last",
                     permuted(call.source(role, stored), joined(count_from(2, std::ssize(shape)), {1, 0})));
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

Results convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t filters = call.options.count("filters");
  const std::int64_t groups = call.options.count("groups", 1);
  // tf.keras treats any surplus leading axes as part of the batch.
  const Value given = call.finish_options().only_float();
  const std::int64_t batch_rank = std::max<std::int64_t>(given.rank() - call.layer.spatial_rank() - 1, 1);
  const Value x = layer.to_last(merge_axes(given, given.axis(0), batch_rank));
  const Shape shape = layer.kernel_shape(x.length(-1) == kUnknown ? kUnknown : x.length(-1) / groups, filters);
  const Value kernel = convolution_kernel(call, shape, layer.channels.first());
  const Value y = conv(x, kernel, call.weight_if(layer.use_bias, "bias", {filters}), layer.window, groups);
  return {split_axis(layer.output(y).front().value, 0, lengths_of(given, 0, batch_rank))};
}

/// Turns the padding of the convolution that is being transposed into what to cut from the full result.
Window cut_window(Window window, const Integers& output_padding) {
  if (window.before.front() != 0) refuse("its padding is causal");
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
    const std::int64_t reach = window.reach(axis);
    std::int64_t excess = reach - window.strides[axis];
    if (!window.same) excess = std::min<std::int64_t>(excess, 0);
    if (!output_padding.empty()) excess = (window.same ? reach / 2 * 2 : 0) - output_padding[axis];
    window.before[axis] = std::max<std::int64_t>(excess, 0) / 2;
    window.after[axis] = excess - window.before[axis];
  }
  window.same = false;
  return window;
}

void transposed_convolution_weights(WeightList& list) {
  list.add("kernel", list.window({list.size("filters"), kAnyLength}));
  list.add_bias(Shape{list.size("filters")});
}

Results transposed_convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t filters = call.options.count("filters");
  Integers output_padding = call.options.integers("output_padding", {});
  if (output_padding.size() == 1) output_padding = Integers(call.layer.spatial_rank(), output_padding.front());
  if (!output_padding.empty() && std::ssize(output_padding) != call.layer.spatial_rank()) {
    call.options.refuse_option("output_padding");
  }
  if (call.options.count("groups", 1) != 1) call.options.refuse_option("groups");
  if (call.has(quirk::kernels_are_flipped) && call.layer.spatial_rank() != 2)
    refuse("Theano's kernels for it are not supported");
  const Value x = layer.input(call);
  const Value kernel = unflipped_kernel(call, layer.kernel_shape(filters, x.length(-1)));
  const auto bias = call.weight_if(layer.use_bias, "bias", {filters});
  return layer.output(conv_transpose(x, kernel, bias, cut_window(layer.window, output_padding)));
}

void deconvolution_weights(WeightList& list) {
  list.add("kernel");
  list.add_bias(std::nullopt);
}

/// Keras 1's transposed convolution, which is told the shape of its output.
Results deconvolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t filters = call.options.count("filters");
  const json::Array& output_shape = call.options.take("output_shape").as_array();
  if (output_shape.size() != 4) call.options.refuse_option("output_shape");
  const Value x = layer.input(call);
  Window window = layer.window;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t length = x.shape[axis + 1];
    if (length == kUnknown) refuse("the size of its input is unknown");
    const std::int64_t wanted = narrow(output_shape[axis + (layer.channels.first() ? 2 : 1)].as_integer());
    const std::int64_t excess = (length - 1) * window.strides[axis] + window.reach(axis) - wanted;
    window.before[axis] = window.same ? std::max<std::int64_t>(excess, 0) / 2 : 0;
    window.after[axis] = excess - window.before[axis];
  }
  window.same = false;
  const SourceTensor stored =
      layer.channels.first()
          ? permuted(call.source("kernel", joined({filters, x.length(-1)}, window.size)), {2, 3, 0, 1})
          : permuted(call.source("kernel", layer.kernel_shape(x.length(-1), filters)), {0, 1, 3, 2});
  const Value kernel = call.derive("transposed_kernel", stored);
  return layer.output(conv_transpose(x, kernel, call.weight_if(layer.use_bias, "bias", {filters}), window));
}

Value depthwise_kernel(LayerCall& call, const Convolution& layer, const std::string& role, const Shape& shape) {
  if (call.has(quirk::kernels_are_flipped)) refuse("Theano's kernels for it are not supported");
  return keras1_kernel(call, role, shape, call.has(quirk::kernel_follows_data_format) && layer.channels.first());
}

void depthwise_convolution_weights(WeightList& list) {
  keras::Weight& kernel = list.add("depthwise_kernel", list.window({kAnyLength, list.size("depth_multiplier", 1)}));
  if (list.has(quirk::depthwise_kernel_has_plain_name)) kernel.name = "kernel";
  list.add_bias(Shape{kAnyLength});
}

Results depthwise_convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t multiplier = call.options.count("depth_multiplier", 1);
  call.options.ignore({"groups", "filters"});  // Inherited from Conv2D, and never used.
  const Value x = layer.input(call);
  const Value kernel = depthwise_kernel(call, layer, "depthwise_kernel", layer.kernel_shape(x.length(-1), multiplier));
  const auto bias = call.weight_if(layer.use_bias, "bias", {kernel.length(-2) * multiplier});
  return layer.output(depthwise_conv(x, kernel, bias, layer.window));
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

Results separable_convolution(LayerCall& call) {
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
  const auto bias = call.weight_if(layer.use_bias, "bias", {filters});
  return layer.output(conv(spread, pointwise, bias, {ones, ones, ones, false, zeros, zeros}, 1));
}

}  // namespace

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
      {.names = {"Conv1DTranspose", "Conv2DTranspose", "Conv3DTranspose"},
       .weights = transposed_convolution_weights,
       .lower = transposed_convolution},
      {.names = {"Deconvolution2D"}, .weights = deconvolution_weights, .lower = deconvolution},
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
