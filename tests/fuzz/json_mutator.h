#pragma once

#include "tests/fuzz/target.h"

namespace weightmap::fuzz {

/// Changes, adds or removes one value, so that the text stays JSON.
std::string mutate_json(std::string_view input, std::string_view donor, Random& random);

}  // namespace weightmap::fuzz
