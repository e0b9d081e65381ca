#include "converter/src/frontends/keras/layers/channels.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/layers/windows.h"
#include "converter/src/operators/adaptive_pooling.h"

namespace weightmap::converter::lowering {
namespace {

template <schema::PoolFunction function>
KerasTensors pooling(LayerCall& call) {
  const Window window = read_pooling_window(call);
  if (function == schema::PoolFunction::average && window.same && call.has(quirk::resamples_as_torch)) {
    refuse("the torch backend averages over 'same' padding otherwise than TensorFlow");
  }
  const Channels channels(call.options);
  return {channels.restore(pool(function, channels.to_last(call.finish_options().only_float()), window))};
}

template <schema::PoolFunction function>
KerasTensors adaptive_pooling(LayerCall& call) {
  if (!call.has(quirk::has_adaptive_pooling)) refuse("it is a custom class, whose code is not in the file");
  const Integers size = call.options.counts("output_size", call.layer.spatial_rank());
  const Channels channels(call.options);
  return {channels.restore(adaptive_pool(function, channels.to_last(call.finish_options().only_float()), size))};
}

template <ReduceFunction function>
KerasTensors global_pooling(LayerCall& call) {
  const Channels channels(call.options);
  const KeepDims keep = call.options.flag("keepdims") ? KeepDims::yes : KeepDims::no;
  LayerInputs& inputs = call.finish_options();
  const Value x = channels.to_last(inputs.only_float());
  x.expect_rank(call.layer.spatial_rank() + 2);
  const Integers axes = count_from(1, x.rank() - 1);
  const auto mask = function == ReduceFunction::mean && x.rank() == 3 ? inputs.mask() : std::nullopt;
  if (!mask) return {channels.restore(reduce(function, x, axes, keep))};
  mask->expect_rank(2);
  const Value real = expand(as_float(as_truth(*mask)), -1);
  const Value sum = reduce(ReduceFunction::sum, x * real, axes, keep);
  return {channels.restore(sum / reduce(ReduceFunction::sum, real, axes, keep))};
}

}  // namespace

LayerClasses pooling_classes() {
  return {
      {.names = {"MaxPooling1D", "MaxPooling2D", "MaxPooling3D"}, .lower = pooling<schema::PoolFunction::maximum>},
      {.names = {"AveragePooling1D", "AveragePooling2D", "AveragePooling3D"},
       .lower = pooling<schema::PoolFunction::average>},
      {.names = {"AdaptiveMaxPooling1D", "AdaptiveMaxPooling2D", "AdaptiveMaxPooling3D"},
       .lower = adaptive_pooling<schema::PoolFunction::maximum>,
       .telltale_option = "output_size"},
      {.names = {"AdaptiveAveragePooling1D", "AdaptiveAveragePooling2D", "AdaptiveAveragePooling3D"},
       .lower = adaptive_pooling<schema::PoolFunction::average>,
       .telltale_option = "output_size"},
      {.names = {"GlobalMaxPooling1D", "GlobalMaxPooling2D", "GlobalMaxPooling3D"},
       .lower = global_pooling<ReduceFunction::maximum>},
      {.names = {"GlobalAveragePooling1D", "GlobalAveragePooling2D", "GlobalAveragePooling3D"},
       .lower = global_pooling<ReduceFunction::mean>},
  };
}

}  // namespace weightmap::converter::lowering
