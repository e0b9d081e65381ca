// The commands that measure and steer the page cache.
#pragma once

#include <vector>

#include "tools/cli/common/command.h"

namespace weightmap::cli {

Command bench_command();
Command cache_command();
/// Hidden: takes one of `bench`'s samples, in the fresh process that it needs.
Command sample_command();

inline std::vector<Command> bench_commands() { return {bench_command(), cache_command(), sample_command()}; }

}  // namespace weightmap::cli
