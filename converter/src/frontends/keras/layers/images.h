#pragma once

#include <string_view>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

/// By the name that Keras and `tf.image.resize` give it; refuses the others.
schema::Interpolation parse_interpolation(std::string_view name);

}  // namespace weightmap::converter::lowering
