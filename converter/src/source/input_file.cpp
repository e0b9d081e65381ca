#include "converter/src/source/input_file.h"

#include <algorithm>
#include <cctype>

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

void refuse_failed_download(const InputFile& file) {
  if (file.size() == 0) fail(ErrorCode::damaged, file.label(), ": the file is empty");
  std::string head = file.read(0, std::min<std::uint64_t>(file.size(), 1024));
  if (head.starts_with("version https://git-lfs")) {
    fail(ErrorCode::damaged, file.label(), ": this is a Git LFS pointer, not the model; fetch it with `git lfs pull`");
  }
  head.erase(0, head.find_first_not_of("\xEF\xBB\xBF \t\r\n"));
  for (char& letter : head) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const std::string_view start : {"<!doctype", "<html", "<head", "<body", "<?xml", "<!--"}) {
    if (head.starts_with(start)) {
      fail(ErrorCode::damaged, file.label(), ": this is a web page (HTML), not the model; download the raw file");
    }
  }
}

}  // namespace weightmap::converter
