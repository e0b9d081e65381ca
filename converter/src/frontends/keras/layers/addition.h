// `keras.ops.add`, which does not always broadcast as NumPy does. See `quirk::add_guesses_bias_axis`.
#pragma once

#include <cstdint>
#include <optional>

#include "converter/src/frontends/keras/config/quirks.h"
#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

/// The axis of `x` along which Keras adds `addend`, if that is a vector and broadcasting would choose another axis.
/// Refuses where this depends on a backend that the file does not name.
std::optional<std::int64_t> misplaced_bias_axis(keras::Quirks& quirks, const Shape& x, const Shape& addend);

/// x + addend, as the release computes it.
Value keras_add(keras::Quirks& quirks, const Value& x, const Value& addend);

}  // namespace weightmap::converter::lowering
