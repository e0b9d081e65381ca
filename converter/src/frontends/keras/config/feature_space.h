// A FeatureSpace that was saved on its own, as the Functional model that it amounts to.
#pragma once

#include "converter/src/frontends/keras/config/sequential.h"

namespace weightmap::converter::keras {

/// `graph.layers` gets the features' preprocessors. The layers that cross, encode and join them are only called.
void read_feature_space(const Architecture& architecture, const json::Value& config, const LayerReader& reader,
                        Graph& graph);

}  // namespace weightmap::converter::keras
