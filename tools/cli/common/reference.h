// Shell completion and the manual page, made from the commands' own options.
#pragma once

#include <string>
#include <string_view>

#include "tools/cli/common/command.h"

namespace weightmap::cli {

/// `weightmap COMMAND --reference FORMAT` prints a command's part, in whichever program has its options.
inline constexpr std::string_view kReferenceFlag = "--reference";

// `format` is "bash", "zsh", "fish" or "man".

std::string reference_part(const Command& command, std::string_view format);
/// The whole script or page, around the parts of all commands.
std::string whole_reference(const std::vector<Command>& commands, std::string_view parts, std::string_view format);

}  // namespace weightmap::cli
