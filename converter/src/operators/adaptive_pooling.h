#pragma once

#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

/// Pools the spatial axes to `size`. Of n cells over a length l, cell i covers floor(i l / n) up to
/// ceil((i + 1) l / n). Channels come last.
Value adaptive_pool(schema::PoolFunction function, const Value& x, const Integers& size);

}  // namespace weightmap::converter::lowering
