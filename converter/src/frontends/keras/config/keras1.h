// Keras 1's classes and options, in today's terms.
#pragma once

#include "converter/src/frontends/keras/config/architecture.h"

namespace weightmap::converter::keras {

/// Renames the class and options of a Keras 1 layer.
void upgrade_keras1_layer(Layer& layer);

/// Turns the one `Merge` class of Keras 1 and early Keras 2 into the class for its mode.
void upgrade_merge(Layer& layer);

/// Keras 1 did not save the axis order of its padding, cropping and upsampling layers, which followed a setting on
/// the user's machine. Gives them the order that the model's other layers saved.
void infer_keras1_data_format(Architecture& architecture);

}  // namespace weightmap::converter::keras
