// Writing results to standard output.
#pragma once

#include <string_view>

#include "runtime/src/base/message.h"

namespace weightmap::cli {

/// Writes to standard output, or throws.
void print(std::string_view text);

template <typename... Parts>
void print_line(const Parts&... parts) {
  print(concat(parts..., '\n'));
}

}  // namespace weightmap::cli
