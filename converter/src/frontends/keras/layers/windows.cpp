#include "converter/src/frontends/keras/layers/windows.h"

namespace weightmap::converter::lowering {
namespace {

Window read_window(LayerCall& call, bool pooling) {
  const std::int64_t rank = call.layer.spatial_rank();
  Window window;
  window.size = pooling ? call.options.counts("pool_size", rank, {2}) : call.options.counts("kernel_size", rank);
  window.strides = call.options.counts("strides", rank, pooling ? window.size : Integers{1});
  window.dilations = pooling ? Integers(rank, 1) : call.options.counts("dilation_rate", rank, {1});
  window.before = window.after = Integers(rank, 0);
  const std::string padding = call.options.lowercase_text("padding", "valid");
  window.same = padding == "same";
  if (padding == "causal" && rank == 1 && !pooling) {
    window.before = {window.reach(0) - 1};
  } else if (!window.same && padding != "valid") {
    call.options.refuse_option("padding");
  }
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const bool centred = narrow(window.reach(axis)) % 2 == 1 && window.strides[axis] == 1 && !pooling;
    if (window.same && !centred) refuse_uneven_padding(call);
  }
  return window;
}

}  // namespace

void refuse_uneven_padding(const LayerCall& call) {
  if (!call.has(quirk::uneven_padding_may_differ)) return;
  refuse("the ", call.context.architecture.release.backend,
         " backend may put this 'same' padding elsewhere than TensorFlow");
}

Window read_convolution_window(LayerCall& call) { return read_window(call, false); }

Window read_pooling_window(LayerCall& call) { return read_window(call, true); }

}  // namespace weightmap::converter::lowering
