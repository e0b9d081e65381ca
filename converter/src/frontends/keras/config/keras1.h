// Keras 1's options, in today's terms.
#pragma once

#include "converter/src/frontends/keras/config/architecture.h"

namespace weightmap::converter::keras {

/// Renames the options of a Keras 1 layer.
void upgrade_keras1_layer(Layer& layer);

/// Keras 1 did not save the axis order of its padding, cropping and upsampling layers, which followed a setting on
/// the user's machine. Gives them the order that the model's other layers saved.
void infer_keras1_data_format(Architecture& architecture);

}  // namespace weightmap::converter::keras
