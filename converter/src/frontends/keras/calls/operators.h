// Operators that a model stores as layers: TensorFlow functions, TensorFlow graph nodes and Keras 3 operations.
#pragma once

#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

KerasTensors lower_operator(ModelContext& context, const keras::Layer& layer, CallArguments arguments);

}  // namespace weightmap::converter::lowering
