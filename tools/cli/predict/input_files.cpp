#include "tools/cli/predict/input_files.h"

#include <algorithm>
#include <filesystem>

#include "converter/src/io/input_file.h"
#include "runtime/src/base/ascii.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(), ascii_lower);
  return extension;
}

std::optional<FileKind> kind_by_name(const fs::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".jpg" || extension == ".jpeg" || extension == ".png") return FileKind::image;
  constexpr std::string_view kTables[] = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data"};
  if (std::ranges::count(kTables, extension) > 0) return FileKind::table;
  return extension == ".wav" ? std::optional(FileKind::audio) : std::nullopt;
}

// Whether a link has made `folder` one of those that the search is already inside.
bool leads_back(const fs::path& folder, int depth) {
  for (fs::path above = folder.parent_path(); depth >= 0; --depth, above = above.parent_path()) {
    if (fs::equivalent(folder, above)) return true;
  }
  return false;
}

}  // namespace

FileKind kind_of(const std::string& path) {
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  if (fs::is_directory(status)) return FileKind::folder;
  const std::string extension = extension_of(path);
  const bool is_numpy = extension == ".npy" || extension == ".npz";
  if (path == "-" || (fs::is_other(status) && !is_numpy)) return FileKind::table;
  if (extension == ".xlsx" || extension == ".xls" || extension == ".ods") {
    fail(ErrorCode::unsupported, printable(path), ": is a workbook; save its sheet as CSV");
  }
  const std::optional<FileKind> named = kind_by_name(path);
  // The reader of an image or a sound reports a failure, and goes on with the other files.
  if (is_numpy || (named && named != FileKind::table)) return named.value_or(FileKind::arrays);
  const converter::InputFile file(path);
  const std::string start = file.read(0, std::min<std::uint64_t>(file.size(), 12));
  if (start.starts_with("\x93NUMPY") || start.starts_with("PK\3\4")) return FileKind::arrays;
  if (start.starts_with("\x89PNG") || start.starts_with("\xFF\xD8\xFF")) return FileKind::image;
  if (start.starts_with("\x1F\x8B")) {
    fail(ErrorCode::unsupported, file.label(),
         ": is compressed with gzip; unpack it, or pipe a table from zcat into -i -");
  }
  if (start.starts_with("RIFF") && start.ends_with("WAVE")) return FileKind::audio;
  constexpr std::string_view kOtherImages[] = {".gif", ".bmp", ".webp", ".tif", ".tiff", ".heic"};
  return std::ranges::count(kOtherImages, extension) > 0 ? FileKind::image : named.value_or(FileKind::arrays);
}

InputArgument parse_input(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  std::error_code missing;
  InputArgument input{.path = argument};
  if (equals != std::string::npos && !fs::exists(argument, missing)) {
    input = {argument.substr(0, equals), argument.substr(equals + 1)};
  }
  input.kind = kind_of(input.path);
  return input;
}

std::vector<InputArgument> list_folder(const InputArgument& folder, const NoteSink& note) {
  std::vector<InputArgument> files;
  std::vector<std::string> others;
  try {
    for (fs::recursive_directory_iterator entry(folder.path, fs::directory_options::follow_directory_symlink), end;
         entry != end; ++entry) {
      const std::optional<FileKind> kind = kind_by_name(entry->path());
      std::error_code broken_link;
      // Hidden ones are thumbnails, or what macOS keeps beside each file.
      if (entry->path().filename().native().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_directory(broken_link)) {
        if (leads_back(entry->path(), entry.depth())) entry.disable_recursion_pending();
      } else if (kind == FileKind::image || kind == FileKind::audio) {
        files.push_back({folder.name, entry->path(), *kind});
      } else {
        others.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail_system(error.code().value(), folder.path, "list this folder, or one within it");
  }
  if (files.empty()) fail(ErrorCode::invalid_argument, printable(folder.path), ": holds no JPEG, PNG or WAV file");
  if (std::ranges::any_of(files, [&](const InputArgument& file) { return file.kind != files[0].kind; })) {
    fail(ErrorCode::invalid_argument, printable(folder.path), ": holds both images and WAV files; name those to read, ",
         "as in -i FOLDER/*.wav");
  }
  if (!others.empty()) {
    note(concat(printable(folder.path), ": passed over ", count_text(others.size(), "file"),
                " of other kinds than JPEG, PNG and WAV, such as ", quote(*std::ranges::min_element(others))));
  }
  std::ranges::sort(files, {}, &InputArgument::path);
  return files;
}

}  // namespace weightmap::cli
