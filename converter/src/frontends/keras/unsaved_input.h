// A Sequential that was built by its first batch saves no input shape at all in Keras 2 and early tf.keras.
#pragma once

#include <functional>
#include <span>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/graph/lowered.h"

namespace weightmap::converter::lowering {

/// Calls `lower`. If the model has no input shape, it gets the fewest axes that its layers take. Its first layer with
/// weights gives the number of channels, and the other axes take any length.
Lowered lower_with_inferred_input(const keras::Architecture& architecture, std::span<const SourceTensor> tensors,
                                  const std::function<Lowered(const keras::Architecture&)>& lower);

}  // namespace weightmap::converter::lowering
