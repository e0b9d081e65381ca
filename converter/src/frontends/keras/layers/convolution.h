// What plain and transposed convolutions share.
#pragma once

#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/channels.h"
#include "converter/src/frontends/keras/layers/windows.h"

namespace weightmap::converter::lowering {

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
  /// The activated result in the layer's `data_format`. `convolve` gives it channels last, with the bias that it gets.
  [[nodiscard]] Value output(LayerCall& call, std::int64_t filters,
                             const std::function<Value(const std::optional<Value>&)>& convolve) const;

  Window window;
  Channels channels;
  bool use_bias;
  Activation activation;
};

/// A kernel as a correlation needs it.
Value unflipped_kernel(LayerCall& call, const Shape& shape, const std::string& role = "kernel");

/// Keras 1 stores a channels-first kernel as (out, in, size...). This gives it in `shape`, (size..., in, out).
SourceTensor keras1_kernel_to_last(LayerCall& call, const std::string& role, const Shape& shape);

}  // namespace weightmap::converter::lowering
