// Classes that belong to no family and cannot predict. Knowing them lets their models' weights be named and checked.
#include "converter/src/frontends/keras/layers/layer_classes.h"

namespace weightmap::converter::lowering {
namespace {

void kernel_and_bias(WeightList& list) {
  list.add("kernel");
  list.add_bias(std::nullopt);
}

}  // namespace

LayerClasses unsupported_classes() {
  return {
      {.names = {"AddLoss"}},
      {.names = {"MaxoutDense"}, .weights = kernel_and_bias},
      {.names = {"AddMetric", "ReversibleEmbedding", "RandomFourierFeatures", "Highway", "SReLU", "ParametricSoftplus"},
       .weights = keras::unknown_weights},
  };
}

}  // namespace weightmap::converter::lowering
