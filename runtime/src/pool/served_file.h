// One file that a pool serves or has served. These functions may wait for the disk.
#pragma once

#include <weightmap/graph.h>
#include <weightmap/model.h>
#include <weightmap/predictor.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "runtime/src/system/file.h"

namespace weightmap {

/// A predictor that outlasts its request, with the options that shaped its plans.
struct KeptPredictor {
  Predictor predictor;
  bool streaming;
  std::size_t batch_size;
  std::size_t max_scratch_bytes;
  std::size_t charged_bytes = 0;

  [[nodiscard]] bool suits(const PredictOptions& options) const {
    return streaming == options.streaming && batch_size == options.batch_size &&
           max_scratch_bytes == options.max_scratch_bytes;
  }
};
/// A list, so that one changes hands without allocating, and is destroyed after the pool's mutex is released.
using KeptPredictors = std::list<KeptPredictor>;

class ServedFile {
  // Null unless the file is guarded. Shared, since a copy of a model may outlive this.
  const std::shared_ptr<std::atomic<bool>> spoiled_;

 public:
  ServedFile(const std::string& path, bool guarded);

  /// The file in the mode `paging`, or `mapped` if that does as well, or if its path names another by now.
  [[nodiscard]] Model page_in(Paging paging, bool just_verified) const;
  /// Throws unless this can stand in for a model, which `needs_graph` if it could predict.
  void check_as_replacement(bool needs_graph) const;
  /// For a guarded file, throws unless all that was read from `model`, which `page_in(paging)` gave, was intact.
  void check_intact(const Model& model, Paging paging);
  /// Whether the mapping is known to show other bytes than at first.
  [[nodiscard]] bool spoiled() const noexcept { return spoiled_ && *spoiled_; }
  [[nodiscard]] bool is_private_copy(const Model& model, Paging paging) const noexcept {
    return paging == Paging::read && model.bytes().data() != mapped.bytes().data();
  }
  [[noreturn]] static void fail_as_changed(const std::string& path);

  /// Lazy, and kept through eviction: once a bad file takes the name, nothing else reaches this one.
  const Model mapped;
  const sys::FileStatus status;
  const bool has_graph;

  // The rest of the public part is guarded by the pool's mutex.
  std::optional<Model> serving;             ///< Set while the version is paged in.
  KeptPredictors idle;                      ///< Least recently used first.
  std::list<ServedFile*> spare_node{this};  ///< Moved into the pool's list of versions with idle predictors.
  const std::list<ServedFile*>::iterator node = spare_node.begin();
  std::unique_ptr<const GraphInfo> graph;
  std::unique_ptr<const Error> refusal;  ///< Why it failed `verify`, which is not worth repeating.
  std::size_t users = 0;
  bool verified = false;
  bool charged = false;
  bool retired = false;  ///< No new request gets it; its charge ends with its last user.

 private:
  [[nodiscard]] Model open(const std::string& path, Paging paging) const;
  [[nodiscard]] bool is_unchanged();

  std::atomic<std::int64_t> sound_at_;  // The inode's time of change when the weights were last known to be right.
};

}  // namespace weightmap
