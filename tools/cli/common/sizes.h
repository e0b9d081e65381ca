// Options that take an amount of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tools/cli/common/command.h"

namespace weightmap::cli {

/// "1048576", "512M", "1.5GiB" or "2GB"; only the last kind counts in thousands. Throws `UsageError`, naming `option`.
std::uint64_t parse_size(std::string_view option, const std::string& text);

/// --max-scratch, for `PredictOptions::max_scratch_bytes`.
Option max_scratch_option(std::size_t* bytes);

}  // namespace weightmap::cli
