// Turns a bound Keras architecture into the framework-neutral graph of schema/graph.fbs.
#pragma once

#include <span>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/frontends/keras/inner_layers/selection.h"
#include "converter/src/graph/lowered.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::lowering {

/// `tensors` are exactly those that the container will list. Reads no tensor's bytes.
Lowered lower(const keras::Architecture& architecture, std::span<const SourceTensor> tensors,
              const keras::Selection& selection = {});

}  // namespace weightmap::converter::lowering
