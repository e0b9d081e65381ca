// Sparse and ragged results. A graph has neither at its ports, and few layers treat them as they do dense ones.
#pragma once

#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

/// Refuses the layer unless its result only ever reaches Dense layers, which multiply it as if it were dense.
void expect_consumers_of_sparse(LayerCall& call);

/// Refuses the layer unless its result only ever reaches layers that count its ids. `cause` names the option.
void expect_consumers_of_ragged(LayerCall& call, std::string_view cause);

}  // namespace weightmap::converter::lowering
