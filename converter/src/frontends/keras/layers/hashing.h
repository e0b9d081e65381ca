// The salt of Hashing, which the lookup layers take too.
#pragma once

#include <array>

#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

using Salt = std::optional<std::array<std::uint64_t, 2>>;

Salt read_salt(LayerCall& call);

}  // namespace weightmap::converter::lowering
