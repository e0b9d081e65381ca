#pragma once

#include "tools/cli/common/command.h"

namespace weightmap::cli {

Command convert_command();
Command inspect_source_command();
Command verify_against_command();
/// One sample of `bench --against`.
Command read_source_command();

}  // namespace weightmap::cli
