// Where models lie on the disk. Nothing here opens one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weightmap::server {

struct StoredVersion {
  std::int64_t number = 1;
  std::string path;
  bool is_container = false;  ///< Otherwise it is a source, to be converted.
};

/// The versions of the model at `base`, which is a path without an ending; the highest first. Throws an `Error` if a
/// folder is there but cannot be listed.
std::vector<StoredVersion> find_versions(const std::string& base);

/// The names under which `folder` may hold a model, sorted.
std::vector<std::string> find_model_names(const std::string& folder);

struct SourceStamp {
  std::uint64_t fingerprint = 0;  ///< Of the names, inodes, sizes and times of its files.
  std::int64_t changed_ns = 0;    ///< When the last of them changed.
};

/// Nothing if the source is gone.
std::optional<SourceStamp> stamp_source(const std::string& path);

}  // namespace weightmap::server
