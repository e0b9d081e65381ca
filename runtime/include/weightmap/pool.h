#pragma once

#include <weightmap/model.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap {

struct PoolOptions {
  /// A model is charged its file's size from its first use until its eviction. Only models that are in use or
  /// pinned take the pool past this.
  std::uint64_t budget_bytes = std::numeric_limits<std::uint64_t>::max();
  /// How a model is brought in on a miss.
  Paging paging = Paging::background;
  /// Past this many, the least recently used are closed. It keeps a process within the kernel's limit on mappings.
  std::size_t max_open_models = 8192;
  /// Checks every weight of a replacement before it serves.
  bool verify_replacements = true;
};

struct PoolStats {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;  ///< Requests that brought a model in: new, evicted or replaced.
  std::uint64_t evictions = 0;
  std::uint64_t replacements = 0;
  std::uint64_t rejected_replacements = 0;
  std::uint64_t charged_bytes = 0;
  std::size_t open_models = 0;
  std::string last_rejection;  ///< Why the latest bad replacement was refused.
};

/// Serves the containers `NAME.wmap` of a folder by name, within a budget of memory. Safe to use from many threads;
/// copies share one pool. A forked child may go on using it; models that other threads held count as in use there.
class ModelPool {
 public:
  /// Opens no model. Throws unless `folder` is one.
  explicit ModelPool(const std::filesystem::path& folder, const PoolOptions& options = {});

  /// The model, opened if need be. It is in use, and so never evicted, while the result or any copy of it lives (a
  /// `Predictor` holds one). The result may outlive the pool.
  ///
  /// A file that was renamed over the model's is picked up here, and earlier results stay on the old one. The old one
  /// also serves other threads while the new one is checked, and everyone if that fails.
  [[nodiscard]] Model acquire(std::string_view name);

  /// Acquires the model, and keeps it and its replacements from eviction until `unpin`. Pins do not nest.
  void pin(std::string_view name);
  void unpin(std::string_view name);

  /// What the folder holds now, sorted.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] PoolStats stats() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace weightmap
