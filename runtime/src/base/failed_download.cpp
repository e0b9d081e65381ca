#include "runtime/src/base/failed_download.h"

#include <algorithm>
#include <string>

namespace weightmap {

std::optional<std::string_view> diagnose_failed_download(std::span<const std::byte> start) {
  if (start.empty()) return "the file is empty; its download or copy may have failed";

  std::string lowered(reinterpret_cast<const char*>(start.data()), std::min(start.size(), kDownloadProbeSize));
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  std::string_view text = lowered;
  if (text.starts_with(std::string_view("\0\5\26\7", 4))) {
    return "this holds only the attributes that macOS keeps for another file; use the one without '._' in its name";
  }
  // A binary format may begin with '<' by chance, as safetensors does with a header of 60 bytes.
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const auto holds = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };

  if (text.starts_with("version https://git-lfs.")) {
    return "this is a Git LFS pointer; fetch the real file with 'git lfs pull'";
  }
  if (text.starts_with("/annex/objects/")) {
    return "this is a git-annex pointer; fetch the real file with 'git annex get'";
  }
  if (!text.starts_with('<')) return std::nullopt;
  if (holds("<!doctype html") || holds("<html") || holds("<head") || holds("<body")) {
    return "this is an HTML page; download the raw file rather than the page that shows it";
  }
  if (holds("<error>")) return "this is a server's XML error message; the download failed";
  return std::nullopt;
}

}  // namespace weightmap
