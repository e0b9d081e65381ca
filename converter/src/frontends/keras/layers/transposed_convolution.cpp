#include <algorithm>

#include "converter/src/frontends/keras/layers/convolution.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/graph/derived.h"

namespace weightmap::converter::lowering {
namespace {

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

KerasTensors transposed_convolution(LayerCall& call) {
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
  const Window window = cut_window(layer.window, output_padding);
  return {layer.output(call, filters, [&](const auto& bias) { return conv_transpose(x, kernel, bias, window); })};
}

/// Keras 3.0 to 3.14 do not save `output_padding`, but it is what the result's length leaves over.
void recover_output_padding(keras::Layer& layer, const keras::RecordedShape& input,
                            const keras::RecordedShape& result) {
  const std::int64_t rank = layer.spatial_rank();
  if (layer.options.contains("output_padding") || std::ssize(input) != rank + 2 || result.size() != input.size())
    return;
  try {
    LayerOptions options(layer.options);
    const Integers sizes = options.counts("kernel_size", rank);
    const Integers strides = options.counts("strides", rank, {1});
    const Integers dilations = options.counts("dilation_rate", rank, {1});
    const bool same = options.lowercase_text("padding") == "same";
    const std::int64_t first_axis = options.channels_first() ? 2 : 1;
    json::Array paddings;
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      const std::int64_t stride = strides[axis];
      const std::int64_t reach = (sizes[axis] - 1) * dilations[axis] + 1;
      const std::int64_t last_step = same ? reach % 2 : reach;  // Its length without any output padding.
      const std::int64_t by_default = (same ? stride : std::max(stride, reach)) - last_step;
      const std::int64_t from = narrow(input[first_axis + axis]);
      const std::int64_t to = narrow(result[first_axis + axis]);
      const std::int64_t padding = from < 0 || to < 0 ? by_default : to - (from - 1) * stride - last_step;
      if (padding != by_default && (padding < 0 || padding >= stride)) return;  // No value explains the record.
      paddings.emplace_back(padding);
    }
    layer.options.set("output_padding", std::move(paddings));
  } catch (const Error&) {
    return;  // Lowering reads the same options, and reports the bad one under the layer's name.
  }
}

void deconvolution_weights(WeightList& list) {
  list.add("kernel");
  list.add_bias(std::nullopt);
}

/// Keras 1's transposed convolution, which is told the shape of its output.
KerasTensors deconvolution(LayerCall& call) {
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
  return {layer.output(call, filters, [&](const auto& bias) { return conv_transpose(x, kernel, bias, window); })};
}

}  // namespace

LayerClasses transposed_convolution_classes() {
  return {
      {.names = {"Conv1DTranspose", "Conv2DTranspose", "Conv3DTranspose"},
       .weights = transposed_convolution_weights,
       .lower = transposed_convolution,
       .recover = recover_output_padding},
      {.names = {"Deconvolution2D"}, .weights = deconvolution_weights, .lower = deconvolution},
  };
}

}  // namespace weightmap::converter::lowering
