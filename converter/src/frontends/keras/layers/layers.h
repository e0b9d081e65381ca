// The layers that can be lowered. Each family's file ends with its own table.
#pragma once

#include <span>
#include <string_view>

#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

/// What becomes of the mask of a layer's input.
enum class Mask {
  own,  ///< The function decides; unless it sets one, the mask ends here.
  kept,
  kept_by_keras3,
};

struct LayerRule {
  std::string_view classes;  ///< Separated by spaces.
  Results (*lower)(LayerCall&);
  Mask mask = Mask::own;
};

std::span<const LayerRule> activation_layers();
std::span<const LayerRule> attention_layers();
std::span<const LayerRule> convolution_layers();
std::span<const LayerRule> core_layers();
std::span<const LayerRule> image_layers();
std::span<const LayerRule> merging_layers();
std::span<const LayerRule> normalization_layers();
std::span<const LayerRule> recurrent_layers();
std::span<const LayerRule> reshaping_layers();

/// Lowers a built-in layer by its rule.
Results lower_layer(LayerCall& call);

}  // namespace weightmap::converter::lowering
