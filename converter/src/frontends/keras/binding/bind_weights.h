// Finds the tensor of each weight, by the rules of the source's layout.
#pragma once

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

/// Binds every weight to a tensor of a fitting shape, or throws. Unless it is the
/// source's `own_config`, the architecture may use other layer names than the source.
void bind_weights(Source& source, Architecture& architecture, bool own_config);

/// Gives every bound tensor `Role::weight`, whatever its reader took it for.
void mark_bound_weights(Source& source, const Architecture& architecture);

}  // namespace weightmap::converter::keras
