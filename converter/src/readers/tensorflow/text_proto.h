// Protobuf's text format, for the few messages that TensorFlow writes in it.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "converter/src/readers/tensorflow/fields.h"

namespace weightmap::converter::tensorflow {

/// The message in binary form, with only the fields that the readers use. Throws `ParseError`.
std::string binary_from_text(
    std::string_view text, Proto message, const std::function<void()>& keep_alive = [] {});

/// The first word of a text message, after any blank space and comments.
std::string_view first_field_name(std::string_view text);

}  // namespace weightmap::converter::tensorflow
