// The few of RE2's regular expressions that standardise text, and that need no engine to match.
#pragma once

#include <string_view>

#include "schema/graph_generated.h"

namespace weightmap::converter::lowering {

/// `pattern` is a literal, or one character or class of characters, perhaps with a `+`; all of it may be in one group.
/// `rewrite` is literal, but may name the match once. Refuses anything else, and quotes it.
schema::ReplaceT replacement_for(std::string_view pattern, std::string_view rewrite);

}  // namespace weightmap::converter::lowering
