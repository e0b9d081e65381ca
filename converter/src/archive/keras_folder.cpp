#include <algorithm>

#include "converter/src/archive/formats.h"
#include "converter/src/archive/keras_parts.h"
#include "converter/src/source/limits.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

namespace fs = std::filesystem;

bool holds(const fs::path& folder, std::string_view name) {
  std::error_code error;
  return fs::exists(fs::symlink_status(folder / name, error));
}

bool matches(const Probe& probe) {
  return probe.is_folder && holds(probe.path, kKerasConfigName) && holds(probe.path, kKerasWeightsName);
}

void add_assets(Source& source, const fs::path& folder) {
  if (!holds(folder, "assets")) return;
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder / "assets", error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_directory(ignored)) paths.push_back(entry->path());
  }
  if (error) fail_system(error.value(), (folder / "assets").native(), "list");
  std::sort(paths.begin(), paths.end());
  for (const fs::path& path : paths) {
    const InputFile file(path);
    const std::string name = path.lexically_relative(folder).native();
    source.attachments.push_back({name, file.size(), file.stream(0, file.size(), name)});
    source.files.push_back(path);
  }
}

Source read(const Probe& probe) {
  std::vector<fs::path> files;
  const auto open = [&](std::string_view name) {
    InputFile file(files.emplace_back(probe.path / name));
    refuse_failed_download(file);
    return file;
  };
  const std::string config = open(kKerasConfigName).read_whole(kMaxJsonSize);
  const std::string metadata =
      holds(probe.path, kKerasMetadataName) ? open(kKerasMetadataName).read_whole(kMaxJsonSize) : "";
  Source source = assemble_keras(hdf5::read_tree(hdf5::whole_file(open(kKerasWeightsName), probe.keep_alive)), config,
                                 metadata, printable(probe.path.native()));
  source.files = std::move(files);
  add_assets(source, probe.path);
  return source;
}

}  // namespace

const Format kKerasFolderFormat = {matches, read};

}  // namespace weightmap::converter
