// A Sequential without an input shape saves that of the first batch that it saw, but takes other lengths too.
#pragma once

#include <functional>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/graph/lowered.h"

namespace weightmap::converter::lowering {

/// Calls `lower`. If the model's input shape was only observed, each axis that its layers and weights leave free then
/// takes any length.
Lowered lower_with_free_axes(const keras::Architecture& architecture,
                             const std::function<Lowered(const keras::Architecture&)>& lower);

}  // namespace weightmap::converter::lowering
