// Convolutions and pooling.
#include <algorithm>

#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/channels.h"
#include "converter/src/frontends/keras/layers/layers.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

bool from_theano(const LayerCall& call) { return call.writer().backend == "theano"; }

Window read_window(LayerCall& call, bool pooling) {
  const std::int64_t rank = call.spatial_rank();
  Window window;
  window.size = call.options.counts(pooling ? "pool_size" : "kernel_size", rank);
  window.strides = call.options.counts("strides", rank, pooling ? window.size : Integers{1});
  window.dilations = pooling ? Integers(rank, 1) : call.options.counts("dilation_rate", rank, {1});
  window.before = window.after = Integers(rank, 0);
  const std::string_view padding = call.options.text("padding", "valid");
  window.same = padding == "same";
  if (padding == "causal" && rank == 1 && !pooling) {
    window.before = {window.reach(0) - 1};
  } else if (!window.same && padding != "valid") {
    call.options.refuse_option("padding");
  }
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const bool centred = narrow(window.reach(axis)) % 2 == 1 && window.strides[axis] == 1 && !pooling;
    if (window.same && !centred && (from_theano(call) || call.writer().backend == "cntk")) {
      refuse("the ", call.writer().backend, " backend may put this 'same' padding elsewhere than TensorFlow");
    }
  }
  return window;
}

/// What every convolution layer has.
struct Convolution {
  explicit Convolution(LayerCall& call)
      : window(read_window(call, false)),
        channels(call.options),
        use_bias(call.options.flag("use_bias", true)),
        activation(read_activation(call)) {
    call.options.ignore("rank");
    if (from_theano(call) && call.generation() == Generation::keras1) refuse("Keras 1 on Theano is not supported");
  }

  [[nodiscard]] Value input(LayerCall& call) const { return to_last(call.input()); }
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

/// Theano convolves where the other backends correlate.
Value kernel_of(LayerCall& call, const Shape& shape) {
  if (!from_theano(call)) return call.weight("kernel", shape);
  const auto rank = std::ssize(shape);
  return call.derive("flipped_kernel", permuted(call.source("kernel", shape), count_from(0, rank), rank - 2));
}

/// Keras 1 stores a channels-first kernel as (out, in, size...).
Value keras1_kernel(LayerCall& call, const std::string& role, const Shape& shape, bool channels_first) {
  if (!channels_first) return call.weight(role, shape);
  const Shape stored = joined({shape.back(), shape.end()[-2]}, Shape(shape.begin(), shape.end() - 2));
  return call.derive(role + "_channels_last",
                     permuted(call.source(role, stored), joined(count_from(2, std::ssize(shape)), {1, 0})));
}

/// It is that of a 2-D convolution of width 1, and was channels-first in early releases.
Value keras1_conv1d_kernel(LayerCall& call, Shape shape) {
  shape.insert(shape.begin() + 1, 1);
  const Shape& stored = call.source("kernel").shape;
  const bool channels_last = stored.size() == 4 && stored[0] == shape[0] && stored[1] == 1 && stored[3] == shape[3];
  return squeeze(keras1_kernel(call, "kernel", shape, !channels_last), {1});
}

Results convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t filters = call.options.count("filters");
  const std::int64_t groups = call.options.count("groups", 1);
  // tf.keras takes any axes before those that it expects for part of the batch.
  const Value given = call.input();
  const std::int64_t batch_rank = std::max<std::int64_t>(given.rank() - call.spatial_rank() - 1, 1);
  const Value x = layer.to_last(merge_axes(given, given.axis(0), batch_rank));
  const Shape shape = layer.kernel_shape(x.length(-1) == kUnknown ? kUnknown : x.length(-1) / groups, filters);
  const Value kernel = call.generation() != Generation::keras1 ? kernel_of(call, shape)
                       : call.spatial_rank() == 1              ? keras1_conv1d_kernel(call, shape)
                                                  : keras1_kernel(call, "kernel", shape, layer.channels.first());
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

Results transposed_convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t filters = call.options.count("filters");
  Integers output_padding = call.options.integers("output_padding", {});
  if (output_padding.size() == 1) output_padding = Integers(call.spatial_rank(), output_padding.front());
  if (!output_padding.empty() && std::ssize(output_padding) != call.spatial_rank()) {
    call.options.refuse_option("output_padding");
  }
  if (call.options.count("groups", 1) != 1) call.options.refuse_option("groups");
  if (from_theano(call) && call.spatial_rank() != 2) refuse("Theano's kernels for it are not supported");
  const Value x = layer.input(call);
  const Value kernel = kernel_of(call, layer.kernel_shape(filters, x.length(-1)));
  const auto bias = call.weight_if(layer.use_bias, "bias", {filters});
  return layer.output(conv_transpose(x, kernel, bias, cut_window(layer.window, output_padding)));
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
  if (from_theano(call)) refuse("Theano's kernels for it are not supported");
  return keras1_kernel(call, role, shape, call.generation() == Generation::keras1 && layer.channels.first());
}

Results depthwise_convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t multiplier = call.options.count("depth_multiplier", 1);
  call.options.ignore("groups filters");  // Inherited from Conv2D, and never used.
  const Value x = layer.input(call);
  const Value kernel = depthwise_kernel(call, layer, "depthwise_kernel", layer.kernel_shape(x.length(-1), multiplier));
  const auto bias = call.weight_if(layer.use_bias, "bias", {kernel.length(-2) * multiplier});
  return layer.output(depthwise_conv(x, kernel, bias, layer.window));
}

Results separable_convolution(LayerCall& call) {
  const Convolution layer(call);
  const std::int64_t multiplier = call.options.count("depth_multiplier", 1);
  const std::int64_t filters = call.options.count("filters");
  call.options.ignore("groups");
  const Value x = layer.input(call);
  const Value kernel = depthwise_kernel(call, layer, "depthwise_kernel", layer.kernel_shape(x.length(-1), multiplier));
  const Value spread = depthwise_conv(x, kernel, {}, layer.window);
  const Integers ones(call.spatial_rank(), 1);
  const Integers zeros(call.spatial_rank(), 0);
  const Value pointwise = depthwise_kernel(call, layer, "pointwise_kernel", joined(ones, {spread.length(-1), filters}));
  const auto bias = call.weight_if(layer.use_bias, "bias", {filters});
  return layer.output(conv(spread, pointwise, bias, {ones, ones, ones, false, zeros, zeros}, 1));
}

template <schema::PoolFunction function>
Results pooling(LayerCall& call) {
  const Window window = read_window(call, true);
  const Channels channels(call.options);
  return {channels.restore(pool(function, channels.to_last(call.input()), window))};
}

template <ReduceFunction function>
Results global_pooling(LayerCall& call) {
  const Channels channels(call.options);
  const KeepDims keep = call.options.flag("keepdims") ? KeepDims::yes : KeepDims::no;
  const Value x = channels.to_last(call.input());
  x.expect_rank(call.spatial_rank() + 2);
  const Integers axes = count_from(1, x.rank() - 1);
  const auto mask = function == ReduceFunction::mean && x.rank() == 3 ? call.mask() : std::nullopt;
  if (!mask) return {channels.restore(reduce(function, x, axes, keep))};
  mask->expect_rank(2);
  const Value real = expand(as_float(as_truth(*mask)), -1);
  const Value sum = reduce(ReduceFunction::sum, x * real, axes, keep);
  return {channels.restore(sum / reduce(ReduceFunction::sum, real, axes, keep))};
}

constexpr LayerRule kConvolutionRules[] = {
    {"Conv1D Conv2D Conv3D", convolution},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", transposed_convolution},
    {"Deconvolution2D", deconvolution},
    {"DepthwiseConv1D DepthwiseConv2D", depthwise_convolution},
    {"SeparableConv1D SeparableConv2D", separable_convolution},
    {"MaxPooling1D MaxPooling2D MaxPooling3D", pooling<schema::PoolFunction::maximum>},
    {"AveragePooling1D AveragePooling2D AveragePooling3D", pooling<schema::PoolFunction::average>},
    {"GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D", global_pooling<ReduceFunction::maximum>},
    {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D", global_pooling<ReduceFunction::mean>},
};

}  // namespace

std::span<const LayerRule> convolution_layers() { return kConvolutionRules; }

}  // namespace weightmap::converter::lowering
