#include "converter/src/source/source_files.h"

#include <algorithm>

#include "runtime/src/base/message.h"

namespace weightmap::converter {

std::filesystem::path resolve_inside(const std::filesystem::path& folder, std::string_view relative,
                                     const std::filesystem::path& named_by) {
  const std::filesystem::path path(relative);
  const bool climbs = std::any_of(path.begin(), path.end(), [](const auto& part) { return part == ".."; });
  if (relative.empty() || path.is_absolute() || climbs ||
      relative.find_first_of(std::string_view("\\\0", 2)) != std::string_view::npos) {
    fail(ErrorCode::damaged, printable(named_by.native()), ": names the file ", quote(relative),
         ", which is not inside its folder");
  }
  return folder / path;
}

std::vector<std::filesystem::path> tails_of_recorded_path(std::string recorded) {
  constexpr std::size_t kMaxParts = 8;
  std::replace(recorded.begin(), recorded.end(), '\\', '/');
  if (recorded.find('\0') != std::string::npos) return {};
  const std::filesystem::path path = std::filesystem::path(recorded).lexically_normal();
  std::vector<std::filesystem::path> tails;
  for (auto part = path.end(); part != path.begin() && tails.size() < kMaxParts;) {
    --part;
    if (part->empty() || *part == ".." || *part == "." || part->has_root_path()) break;
    tails.push_back(tails.empty() ? *part : *part / tails.back());
  }
  return tails;
}

bool starts_like_json(std::string_view head) {
  const std::size_t start = head.find_first_not_of(std::string_view("\xEF\xBB\xBF\xFF\xFE\0 \t\r\n", 10));
  return start != std::string_view::npos && (head[start] == '{' || head[start] == '"');
}

}  // namespace weightmap::converter
