// Some layers are bound as custom ones are, by adopting whatever the file has for them, which also gives their tensors
// their names and order. Their classes may be the user's own, or their weights differ from one format to the next.
#pragma once

#include "converter/src/frontends/keras/config/definitions.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

/// Replaces each layer that has a `deferred_entry` with its full description, where the adopted weights fit that.
void resolve_deferred_layers(const Source& source, Architecture& architecture, FindClass find_class,
                             const Definitions& definitions);

}  // namespace weightmap::converter::keras
