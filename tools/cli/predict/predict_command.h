#pragma once

#include "tools/cli/common/command.h"
#include "tools/cli/predict/examples.h"

namespace weightmap::cli {

/// Without `decoders`, it calls `hand_over` where it would need them. That must not return.
Command predict_command(const Decoders* decoders, std::function<void()> hand_over = {});

}  // namespace weightmap::cli
