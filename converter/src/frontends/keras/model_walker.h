// Lowers a model call by call, as one release of Keras would run it.
#pragma once

#include <span>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/frontends/keras/config/quirks.h"
#include "converter/src/frontends/keras/inner_layers/selection.h"
#include "converter/src/graph/lowered.h"

namespace weightmap::converter::lowering {

/// Carries on past a refusal, so as to name every layer that is not understood.
Lowered walk_model(const keras::Architecture& architecture, keras::Quirks& quirks,
                   std::span<const SourceTensor> tensors, const keras::Selection& selection);

}  // namespace weightmap::converter::lowering
