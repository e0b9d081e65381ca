// The calls of a Sequential model, which its config only implies.
#pragma once

#include <functional>
#include <string>

#include "converter/src/frontends/keras/config/architecture.h"

namespace weightmap::converter::keras {

/// Both add a layer to the architecture.
struct LayerReader {
  /// From its entry in the config, which lies so many levels inside the Sequential.
  std::function<LayerId(const json::Value& entry, std::size_t depth)> read;
  std::function<LayerId(Layer)> add;
};

/// The first result of that call.
Argument tensor_argument(std::size_t call);

/// Reads the layers of the model `entry` and fills in `graph`. Returns the model's `problem`, if it has one.
std::string read_sequential(const Architecture& architecture, const json::Value& entry, const LayerReader& reader,
                            Graph& graph);

}  // namespace weightmap::converter::keras
