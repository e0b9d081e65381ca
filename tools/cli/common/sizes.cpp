#include "tools/cli/common/sizes.h"

#include <cctype>
#include <cmath>
#include <cstdlib>

#include "runtime/src/base/message.h"

namespace weightmap::cli {

std::uint64_t parse_size(std::string_view option, const std::string& text) {
  char* end = nullptr;
  double size = std::strtod(text.c_str(), &end);
  std::string unit;
  for (const char letter : std::string_view(end)) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  if (const std::size_t power = unit.empty() ? unit.npos : std::string_view("KMGT").find(unit[0]); power != unit.npos) {
    unit.erase(0, 1);
    size *= std::pow(unit == "B" ? 1000.0 : 1024.0, static_cast<double>(power + 1));
    if (unit == "IB") unit.clear();
  }
  if (end == text.c_str() || !(unit.empty() || unit == "B") || !(size >= 0 && size < 0x1p63)) {
    throw UsageError(concat(option, ": expected a size such as 512M or 2GiB, found ", quote(text)));
  }
  return static_cast<std::uint64_t>(size);
}

Option max_scratch_option(std::size_t* bytes) {
  return {.names = "--max-scratch",
          .help = "The most scratch memory that a prediction may take, such as 16GiB (default: 8GiB)",
          .target = [bytes](const std::string& text) { *bytes = parse_size("--max-scratch", text); },
          .value_name = "SIZE"};
}

}  // namespace weightmap::cli
