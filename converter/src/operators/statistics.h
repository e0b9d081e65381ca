// Reductions that take several operations.
#pragma once

#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {

Value standard_deviation(const Value& x, const Integers& axes, KeepDims keep);
Value manhattan_norm(const Value& x, const Integers& axes, KeepDims keep);
Value euclidean_norm(const Value& x, const Integers& axes, KeepDims keep);
Value log_sum_exp(const Value& x, const Integers& axes, KeepDims keep);

}  // namespace weightmap::converter::lowering
