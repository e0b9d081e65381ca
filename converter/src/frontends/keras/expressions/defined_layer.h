// Lowering a layer or an activation that `--define` gives an expression.
#pragma once

#include <set>
#include <string>

#include "converter/src/frontends/keras/doubtful_masks.h"
#include "converter/src/frontends/keras/layers/activations.h"

namespace weightmap::converter::lowering {

/// Adds to `notes` if the definition leaves a weight unused.
KerasTensors lower_defined_layer(ModelContext& context, keras::LayerId id, CallArguments& arguments,
                                 DoubtfulMasks& doubts, std::set<std::string>& notes);

Activation defined_activation(ModelContext& context, const keras::Definition& definition);

}  // namespace weightmap::converter::lowering
