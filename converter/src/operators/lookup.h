#pragma once

#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

/// For each of `ids`, the value of its key, or the scalar `otherwise`. The keys are distinct constant integers.
Value look_up(const Value& keys, const Value& values, const Value& ids, const Value& otherwise);

}  // namespace weightmap::converter::lowering
