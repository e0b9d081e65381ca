// Binding for `.keras` and `.weights.h5`, which store unnamed variables under each object's path.
#pragma once

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

/// Binds every weight, or throws. All copies of a shared layer get the same tensors. With `own_config`, the
/// layer names that the file records must be those of the architecture.
void bind_variable_groups(const Source& source, const VariableGroups& structure, Architecture& architecture,
                          bool own_config);

}  // namespace weightmap::converter::keras
