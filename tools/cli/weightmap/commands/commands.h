#pragma once

#include "tools/cli/common/command.h"

namespace weightmap::cli {

Command inspect_command();
Command verify_command();
Command export_command();
/// `completion` and `manual`, which describe `all`. That must outlive them.
std::vector<Command> reference_commands(const std::vector<Command>& all);

}  // namespace weightmap::cli
