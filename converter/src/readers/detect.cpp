#include "converter/src/readers/detect.h"

#include <algorithm>

#include "converter/src/readers/arrays/safetensors.h"
#include "converter/src/readers/hdf5/hdf5_file.h"
#include "converter/src/readers/keras_zip/formats.h"
#include "converter/src/readers/lone_shard.h"
#include "converter/src/readers/shard_index.h"
#include "converter/src/readers/tensorflow/formats.h"
#include "converter/src/readers/unrecognised.h"
#include "converter/src/source/source_limits.h"
#include "runtime/src/base/message.h"
#include "runtime/src/system/file.h"

namespace weightmap::converter {
namespace {

// The first that matches is taken. A checkpoint's data shard may start with any bytes, so the formats with a weak
// signature come after TensorFlow's.
std::vector<Format> all_formats() {
  std::vector<Format> formats = {kLoneShardFormat, kHdf5Format, kZipFormat, kKerasFolderFormat, kSafetensorsFormat};
  for (const Format& format : tensorflow_formats()) formats.push_back(format);
  for (const Format& format : {kHdf5AfterUserBlockFormat, kShardIndexFormat, kShardFolderFormat}) {
    formats.push_back(format);
  }
  return formats;
}

Probe probe_path(const std::filesystem::path& path, std::function<void()> keep_alive) {
  Probe probe{.path = path, .keep_alive = std::move(keep_alive)};
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found) return probe;
  if (error) fail_system(error.value(), path.native(), "open");
  probe.is_folder = std::filesystem::is_directory(status);
  if (probe.is_folder) {
    const std::filesystem::directory_iterator listing(path, error);
    if (error) fail_system(error.value(), path.native(), "open");
  } else {
    const InputFile& file = probe.file.emplace(path);
    probe.head = file.read(0, std::min<std::uint64_t>(file.size(), kProbeSize));
  }
  return probe;
}

// Makes `check_whole` fail if a file was written to meanwhile, as when training saves over its last checkpoint: the
// result would mix two models. A file that was replaced by renaming is safe, since the old one is still open.
void watch_for_changes(Source& source, const std::optional<sys::FileStatus>& before_probing) {
  std::vector<std::pair<std::string, sys::FileStatus>> seen;
  if (before_probing) seen.emplace_back(source.path, *before_probing);
  for (const std::filesystem::path& file : source.files) {
    if (before_probing && file == source.path) continue;
    if (const auto status = sys::file_status(file)) seen.emplace_back(file, *status);
  }
  source.check_whole = [seen = std::move(seen), check = std::move(source.check_whole)] {
    for (const auto& [file, before] : seen) {
      if (const auto now = sys::file_status(file); now && now->same_file(before) && *now != before) {
        fail(ErrorCode::io, printable(file), ": the file changed while it was being read");
      }
    }
    if (check) check();
  };
}

}  // namespace

Source open_source(const std::filesystem::path& path, std::function<void()> keep_alive) {
  const auto before_probing = sys::file_status(path);
  const Probe probe = probe_path(path, std::move(keep_alive));
  for (const Format& format : all_formats()) {
    if (!format.matches(probe)) continue;
    Source source = format.read(probe);
    source.path = path;
    if (probe.file) source.files.push_back(path);
    check_limits(source);
    watch_for_changes(source, before_probing);
    return source;
  }
  fail_unrecognised(probe);
}

}  // namespace weightmap::converter
