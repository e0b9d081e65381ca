// Layers that legacy HDF5 stores more than once.
#pragma once

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

/// A layer that nested models share is stored in the group of each, but `get_weights()` lists it once. Where the
/// config shows it to be shared and the bytes agree, binds all copies to the first, and gives the rest `Role::state`.
void merge_shared_copies(Source& source, Architecture& architecture);

}  // namespace weightmap::converter::keras
