// The options of a layer that slides a window.
#pragma once

#include "converter/src/frontends/keras/layers/layer_call.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {

Window read_convolution_window(LayerCall& call);
Window read_pooling_window(LayerCall& call);

/// For `same` padding that cannot be equal on both sides: refuses it unless the backend splits it as TensorFlow does.
void refuse_uneven_padding(const LayerCall& call);

}  // namespace weightmap::converter::lowering
