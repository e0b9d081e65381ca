// The names and the order that Keras gives to a source's tensors.
#pragma once

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/arrangement.h"

namespace weightmap::converter::keras {

/// Of a bound architecture. A tensor that several layers share is named after the first.
TensorHints hints_from_architecture(const Source& source, const Architecture& architecture);

/// What the source's structure tells where there is no usable config.
TensorHints hints_from_structure(const Source& source);

}  // namespace weightmap::converter::keras
