// From a saved config to an `Architecture`.
#pragma once

#include "converter/src/frontends/keras/config/class_table.h"
#include "converter/src/frontends/keras/config/definitions.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

/// No weight of the result is bound yet. Trouble with one layer or graph becomes its `problem`; this throws only
/// where the config is no JSON, or no list of layers can be made of it.
Architecture normalise(const KerasConfig& config, FindClass find_class, const Definitions& definitions = {});

/// Reads a `Layer::deferred_entry` with all its weights and parts, and adds it as a new layer that nothing calls.
LayerId read_in_full(Architecture& architecture, const json::Value& entry, FindClass find_class,
                     const Definitions& definitions);

}  // namespace weightmap::converter::keras
