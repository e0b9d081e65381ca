#pragma once

#include <map>
#include <string>

#include "converter/src/frontends/keras/config/definitions.h"

namespace weightmap::converter::keras {

/// From `ConvertOptions::define`. Throws `ErrorCode::invalid_argument` for a text that cannot be parsed.
Definitions read_definitions(const std::map<std::string, std::string>& texts);

}  // namespace weightmap::converter::keras
