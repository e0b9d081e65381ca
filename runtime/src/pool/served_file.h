// One file that a pool serves or has served. These functions may wait for the disk.
#pragma once

#include <weightmap/model.h>

#include <cstddef>
#include <optional>

#include "runtime/src/system/file.h"

namespace weightmap {

struct ServedFile {
  explicit ServedFile(const std::string& path);

  /// The file in the mode `paging`, or `mapped` if its path names another by now.
  [[nodiscard]] Model page_in(Paging paging) const;
  /// Throws unless this can stand in for a model, which `needs_graph` if it could predict.
  void check_as_replacement(bool needs_graph, bool verify) const;

  /// Lazy, and kept through eviction: once a bad file takes the name, nothing else reaches this one.
  const Model mapped;
  const sys::FileStatus status;
  const bool has_graph;

  // The rest is guarded by the pool's mutex.
  std::optional<Model> serving;  ///< Set while the version is paged in.
  std::size_t users = 0;
  bool charged = false;
  bool retired = false;  ///< No new request gets it; its charge ends with its last user.
};

}  // namespace weightmap
