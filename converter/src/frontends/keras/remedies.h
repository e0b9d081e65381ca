// The options with which a refused model would convert.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "converter/src/frontends/keras/refusal_log.h"

namespace weightmap::converter::lowering {

/// A `--define` to fill in for the first few Lambdas, custom classes, activations and operators that were refused.
std::vector<std::string> suggest_definitions(const keras::Architecture& architecture, const RefusalLog& refusals,
                                             const GraphBuilder& graph);

/// If only the model's tail failed, the `--output-node` options that stop before it. `outcomes` are those of its calls.
std::optional<std::string> suggest_outputs(const keras::Architecture& architecture,
                                           const std::vector<Outcome>& outcomes);

}  // namespace weightmap::converter::lowering
