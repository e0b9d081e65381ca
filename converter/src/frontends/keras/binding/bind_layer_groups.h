// Binding for legacy HDF5, which has one list of named weights for each layer of the model.
#pragma once

#include <cstddef>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/arrangement.h"

namespace weightmap::converter::keras {

/// Binds every weight, or throws. Unless it is the file's `own_config`, the architecture may use other layer names.
void bind_layer_groups(const Source& source, const LayerGroups& structure, Architecture& architecture, bool own_config);

/// The tensors as the file lists them. Before Keras 2.3 that is the order of `get_weights()`, whatever was frozen.
std::vector<std::size_t> stored_order(const LayerGroups& structure);

/// Without a config: the names, and the order of `get_weights()`, as far as the file shows it.
TensorHints name_layer_groups(const Source& source, const LayerGroups& structure);

}  // namespace weightmap::converter::keras
