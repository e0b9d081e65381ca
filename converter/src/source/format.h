// What a reader offers. A format is one file, which defines a `Format`, and one line in a table.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "converter/src/source/source.h"
#include "converter/src/source/source_files.h"

namespace weightmap::converter {

inline constexpr std::size_t kProbeSize = 4096;

/// What the user's path leads to: a file, a folder, or nothing, as with a checkpoint's prefix.
struct Probe {
  std::filesystem::path path;
  bool is_folder = false;
  std::optional<InputFile> file;
  std::string head;  ///< The file's first `kProbeSize` bytes, or all of a shorter one.
  /// Shows that reading advances, and throws if the caller has cancelled. A reader calls it at least once for each
  /// second of work. It may be kept in a stream.
  std::function<void()> keep_alive = [] {};
};

struct Format {
  /// Cheap, and true also for a damaged file of this format, so that `read` can say what is wrong with it.
  bool (*matches)(const Probe&);
  /// Lists the tensors and reads none of them. `Source::path` is filled in by the caller.
  Source (*read)(const Probe&);
};

}  // namespace weightmap::converter
