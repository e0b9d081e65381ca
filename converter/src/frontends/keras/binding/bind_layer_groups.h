// Binding for legacy HDF5, which has one list of named weights for each layer of the model.
#pragma once

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

/// Binds every weight, or throws. Unless it is the file's `own_config`, the architecture may use other layer names.
void bind_layer_groups(const Source& source, const LayerGroups& structure, Architecture& architecture, bool own_config);

}  // namespace weightmap::converter::keras
