// Recognising an activation, which TensorFlow may spell out in several nodes.
#pragma once

#include <optional>

#include "converter/src/frontends/tensorflow/loops/columns.h"

namespace weightmap::converter::lowering::tf {

struct Activated {
  Unary function;
  Columns argument;
};

/// The identity, where `result` comes from no function that one `Unary` can state.
Activated activation_of(const Columns& result);

/// Only a `UnaryFunction::clip`.
std::optional<Activated> clip_of(const Columns& result);

bool same_function(const Unary& a, const Unary& b);

}  // namespace weightmap::converter::lowering::tf
