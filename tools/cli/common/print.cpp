#include "tools/cli/common/print.h"

#include <cerrno>
#include <cstdio>

namespace weightmap::cli {

void print(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    fail_system(errno, "standard output", "write");
  }
}

}  // namespace weightmap::cli
