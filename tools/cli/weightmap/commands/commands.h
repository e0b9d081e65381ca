#pragma once

#include "tools/cli/common/command.h"

namespace weightmap::cli {

Command inspect_command();
Command verify_command();
Command export_command();
Command predict_command();

}  // namespace weightmap::cli
