// The small layers that keras.applications defines for ConvNeXt and InceptionResNetV2.
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {
namespace {

void layer_scale_weights(WeightList& list) { list.add("gamma", Shape{list.size("projection_dim")}); }

KerasTensors layer_scale(LayerCall& call) {
  const std::int64_t channels = call.options.count("projection_dim");
  call.options.ignore("init_values");
  const Value x = call.finish_options().only_float();
  return {x * call.weight("gamma", {channels})};
}

KerasTensors stochastic_depth(LayerCall& call) {
  call.options.ignore("drop_path_rate");
  LayerInputs& inputs = call.finish_options();
  return {KerasTensor(inputs.only_float(), inputs.only().mask)};  // It returns the very tensor, mask and all.
}

KerasTensors scaled_residual(LayerCall& call) {
  const double scale = call.options.number("scale", 1);
  const std::vector<KerasTensor*> inputs = call.finish_options().all();
  if (inputs.size() != 2) refuse("expected two inputs, found ", inputs.size());
  const Value scaled = as_float(inputs[1]->value) * scale;
  return {inputs[0]->value + scaled};
}

}  // namespace

LayerClasses application_classes() {
  return {
      {.names = {"applications.LayerScale"},
       .weights = layer_scale_weights,
       .lower = layer_scale,
       .telltale_option = "init_values projection_dim"},
      {.names = {"applications.StochasticDepth"}, .lower = stochastic_depth, .telltale_option = "drop_path_rate"},
      {.names = {"applications.CustomScaleLayer"}, .lower = scaled_residual, .telltale_option = "scale"},
  };
}

}  // namespace weightmap::converter::lowering
