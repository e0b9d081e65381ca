// What to tell a user whose graph was refused.
#pragma once

#include <optional>
#include <string>

#include "converter/src/frontends/tensorflow/attempt.h"

namespace weightmap::converter::lowering::tf {

/// Options, on top of the given ones, with which the graph does lower. They are only ever suggested: whether a flag's
/// value or an output is the intended one, only the model's owner knows.
std::optional<GraphOptions> find_working_options(Program& program, const GraphOptions& given, const Attempt& refused);

/// Names the scalars, or the other routes, that the user could choose from. Empty if there are none.
std::string choices_text(const Program& program, const GraphOptions& given, const Attempt& refused);

}  // namespace weightmap::converter::lowering::tf
