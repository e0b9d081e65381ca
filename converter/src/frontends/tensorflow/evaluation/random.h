// Random numbers are refused. Only dropout that keeps everything gives a result that does not depend on them.
#pragma once

#include <optional>

#include "converter/src/frontends/tensorflow/evaluation/node_call.h"

namespace weightmap::converter::lowering::tf {

/// The result of a node with a random input, if it is a step of `x * floor(1 + uniform)` or `x * (uniform >= 0)`.
std::optional<Operand> fold_dropout(NodeCall& call);

}  // namespace weightmap::converter::lowering::tf
