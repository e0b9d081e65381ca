// Loops that only pick parts of values and collect them in lists. `tf.vectorized_map` leaves one for each `x[i]`, and
// so Keras 3's TimeDistributed does.
#pragma once

#include <optional>

#include "converter/src/frontends/tensorflow/loops/trial.h"

namespace weightmap::converter::lowering::tf {

/// The variables' final values, from operations on all steps at once. Nothing if the loop does anything else.
std::optional<Results> collect_at_once(Context& context, const Loop& loop, const Trial& trial);

}  // namespace weightmap::converter::lowering::tf
