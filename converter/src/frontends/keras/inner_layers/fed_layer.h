// The input that takes the place of a layer's result.
#pragma once

#include <optional>

#include "converter/src/frontends/keras/doubtful_masks.h"
#include "converter/src/frontends/keras/inner_layers/selection.h"
#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

struct TensorOutline {
  DType dtype = DType::f32;
  Shape shape;
  std::int64_t mask_rank = 0;  ///< 0 if it has no mask.
};

/// `computed` is what the layer gives, if it and those before it can be lowered. Otherwise the config has to tell.
/// Refuses a layer whose shape stays unknown.
KerasTensor declare_fed_layer(ModelContext& context, const keras::ChosenCall& fed,
                              const std::optional<TensorOutline>& computed, DoubtfulMasks& doubts);

}  // namespace weightmap::converter::lowering
