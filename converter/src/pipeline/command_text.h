// Commands that a message suggests, as a POSIX shell reads them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "converter/src/frontends/tensorflow/graph_options.h"

namespace weightmap::converter {

/// Such as "--output-node logits --fix 'keep prob=1'".
std::string options_text(const lowering::tf::GraphOptions& options);

/// `options` are quoted already.
std::string convert_command_text(const std::filesystem::path& source, std::string_view options);

}  // namespace weightmap::converter
