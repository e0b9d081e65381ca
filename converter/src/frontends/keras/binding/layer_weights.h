// The table of Keras's own layer classes, and the weights that each creates.
#pragma once

#include <span>
#include <string_view>

#include "converter/src/frontends/keras/config/architecture.h"

namespace weightmap::converter::keras {

bool is_builtin_class(std::string_view class_name);

/// Fills `weights` and `weights_known` of a built-in layer from its normalised options.
void describe_weights(Layer& layer, Generation generation);

/// Whether a tensor of `shape` can be `weight` of `layer`.
bool fits(const Layer& layer, const Weight& weight, std::span<const std::int64_t> shape);

}  // namespace weightmap::converter::keras
