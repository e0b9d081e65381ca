// What the normalisation layers share.
#pragma once

#include "converter/src/frontends/keras/config/weight_list.h"
#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

inline constexpr double kDefaultEpsilon = 1e-3;

/// `parameter`, which has just `axes`, with axes of length 1 added so that it broadcasts against `x`.
Value spread_over(const Value& parameter, const Value& x, const Integers& axes);

/// "gamma" and "beta", as the options have them.
void scale_and_shift_weights(keras::WeightList& list);

}  // namespace weightmap::converter::lowering
