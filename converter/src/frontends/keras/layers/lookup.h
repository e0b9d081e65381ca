// Looking up ids, for Embedding and `keras.ops.take`.
#pragma once

#include "converter/src/frontends/keras/config/quirks.h"
#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

/// A gather that treats ids outside the table as the release does.
Value look_up(keras::Quirks& quirks, const Value& table, const Value& ids, std::int64_t axis);

}  // namespace weightmap::converter::lowering
