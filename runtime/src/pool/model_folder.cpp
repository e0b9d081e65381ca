#include "runtime/src/pool/model_folder.h"

#include <algorithm>

#include "runtime/src/base/message.h"
#include "runtime/src/system/file.h"

namespace weightmap {
namespace {

constexpr std::string_view kExtension = ".wmap";

}  // namespace

ModelFolder::ModelFolder(const std::filesystem::path& folder) : path_(sys::absolute_path(folder.native())) {
  std::error_code error;
  if (!std::filesystem::is_directory(folder, error)) {
    if (error) fail_system(error.value(), folder.native(), "open the folder of models");
    fail(ErrorCode::invalid_argument, printable(folder.native()), ": expected a folder of models, found a file");
  }
  if (!path_.ends_with('/')) path_ += '/';
}

bool ModelFolder::is_name(std::string_view name) {
  return !name.empty() && name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

std::string ModelFolder::path_of(std::string_view name) const {
  if (!is_name(name)) {
    fail(ErrorCode::invalid_argument, printable(path_), ": ", quote(name),
         " is not a model's name; expected the name of a file in the folder, without ", kExtension);
  }
  return concat(path_, name, kExtension);
}

std::vector<std::string> ModelFolder::names() const {
  std::vector<std::string> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_, error), end; !error && entry != end; entry.increment(error)) {
    const std::filesystem::path& path = entry->path();
    if (path.filename().native().starts_with("._")) continue;  // Where macOS keeps another file's attributes.
    if (path.extension() == kExtension && sys::file_status(path.native())) found.push_back(path.stem().native());
  }
  if (error) fail_system(error.value(), path_, "list the folder of models");
  std::sort(found.begin(), found.end());
  return found;
}

}  // namespace weightmap
