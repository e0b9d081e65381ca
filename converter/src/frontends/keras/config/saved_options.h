// One layer's class and options, from any generation's config.
#pragma once

#include "converter/src/frontends/keras/config/class_table.h"
#include "converter/src/io/json/json.h"

namespace weightmap::converter::keras {

/// Functions of TensorFlow's that serve as activations, though tf.keras has none of these names.
inline constexpr std::string_view kTensorFlowActivations = "identity sin cos exp abs square erf log_sigmoid";

/// Replaces every serialised tuple and shape within `value` by a plain list.
void unwrap_tuples(json::Value& value);

/// Sets the kind and the class names from an entry `{"class_name": ..., "config": ...}`.
void classify(Layer& layer, const json::Value& entry, const ConfigDialect& dialect);

/// Brings `layer.options` from the saved config to the form that `Layer` describes, and moves the dtype and the
/// trainable flag out of it. Throws where an option has an impossible type.
void normalise_options(Layer& layer, const ConfigDialect& dialect);

}  // namespace weightmap::converter::keras
