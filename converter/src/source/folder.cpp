#include "converter/src/source/folder.h"

#include <algorithm>
#include <cerrno>

#include "converter/src/io/input_file.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

namespace fs = std::filesystem;

bool names_nothing(std::error_code error) {
  const int number = error.value();
  return number == ENOENT || number == ENOTDIR || number == ENAMETOOLONG || number == ELOOP;
}

fs::file_type type_of(const fs::path& path, bool follow_link) {
  std::error_code error;
  const fs::file_type type = (follow_link ? fs::status(path, error) : fs::symlink_status(path, error)).type();
  if (!error) return type;
  if (names_nothing(error)) return fs::file_type::not_found;
  if (error.value() != EACCES) fail_system(error.value(), path.native(), "open");
  return fs::file_type::unknown;
}

std::vector<fs::path> list(const fs::path& folder, std::error_code& error) {
  std::vector<fs::path> paths;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(folder / entry->path().filename());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

void attach_entries(Source& source, const fs::path& folder, const std::string& name) {
  std::error_code error;
  const std::vector<fs::path> paths = list(folder, error);
  if (error) fail_system(error.value(), folder.native(), "list");
  for (const fs::path& path : paths) {
    const std::string inner_name = concat(name, '/', path.filename().native());
    const fs::file_type type = type_of(path, true);
    if (type == fs::file_type::regular || type == fs::file_type::unknown) {
      source.attachments.push_back(file_attachment(path, inner_name));
      source.files.push_back(path);
    } else if (type_of(path, false) == fs::file_type::directory) {
      attach_entries(source, path, inner_name);
    } else {
      source.skipped.push_back(concat(inner_name, " (not a regular file)"));
    }
  }
}

}  // namespace

bool is_present(const fs::path& path) { return type_of(path, false) != fs::file_type::not_found; }

bool is_file(const fs::path& path) { return type_of(path, true) == fs::file_type::regular; }

bool is_apple_double(const fs::path& path) { return path.filename().native().starts_with("._"); }

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> paths = list(folder, error);
  if (error && !names_nothing(error) && error.value() != EACCES) fail_system(error.value(), folder.native(), "list");
  std::erase_if(paths, is_apple_double);
  return paths;
}

Attachment file_attachment(const fs::path& path, std::string name) {
  const std::uint64_t size = InputFile(path).size();
  return {std::move(name), size,
          [path, size](const ByteSink& sink) { InputFile(path).stream(0, size, "the asset")(sink); }};
}

void attach_folder(Source& source, const fs::path& folder, std::string_view name) {
  if (is_present(folder / name)) attach_entries(source, folder / name, std::string(name));
}

}  // namespace weightmap::converter
