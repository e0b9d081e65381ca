#pragma once

#include "tests/fuzz/target.h"

namespace weightmap::fuzz {

/// Changes, adds or removes one field at any depth of a protobuf message, and keeps the lengths around it right.
std::string mutate_proto(std::string_view input, std::string_view donor, Random& random);

/// A field of bytes, as it stands in a message.
std::string proto_field(std::uint32_t number, std::string_view bytes);

}  // namespace weightmap::fuzz
