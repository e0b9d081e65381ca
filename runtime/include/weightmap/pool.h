#pragma once

#include <weightmap/model.h>
#include <weightmap/pooled_model.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap {

/// Its text is valid only during the call that reports it.
struct PoolEvent {
  enum class Kind {
    loaded,
    replaced,
    evicted,
    closed,  ///< The file was removed or written to, or `close_file` named it.
    rejected,
  };

  Kind kind = Kind::loaded;
  std::string_view path;
  std::uint64_t bytes = 0;
  std::string_view reason{};  ///< For a rejection.
};

struct PoolOptions {
  /// A model is charged its file's size from its first use until its eviction, and the memory of its idle
  /// predictors. Only models that are in use or pinned take the pool past this.
  std::uint64_t budget_bytes = std::numeric_limits<std::uint64_t>::max();
  /// How a model is brought in on a miss.
  Paging paging = Paging::background;
  /// Past this many, the least recently used are closed. It keeps a process within the kernel's limit on mappings.
  std::size_t max_open_models = 8192;
  /// Checks every weight of a replacement before it serves.
  bool verify_replacements = true;
  /// Checks every weight of any file, once, before it first serves.
  bool verify_first_use = false;
  /// How much of the budget idle predictors may take from models. Beyond it they stay only where models leave room.
  std::uint64_t predictor_share_bytes = 0;
  /// Past this many in all, those of the least recently used models are dropped.
  std::size_t max_idle_predictors = 1024;
  /// Makes `PooledModel::run` throw `ErrorCode::io` if its file shrinks, fails or is written to, where it would crash
  /// or answer wrongly. This installs a handler for SIGBUS, which passes other faults on to the one before it.
  bool guard_mappings = false;
  /// Called on any thread that uses the pool, perhaps on several at once. It must neither throw nor use the pool.
  std::function<void(const PoolEvent&)> on_event{};
};

struct PoolStats {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;  ///< Requests that brought a model in: new, evicted or replaced.
  std::uint64_t evictions = 0;
  std::uint64_t replacements = 0;
  std::uint64_t rejected_replacements = 0;
  std::uint64_t charged_bytes = 0;  ///< For files.
  std::size_t open_models = 0;
  std::string last_rejection;       ///< Why the latest bad replacement was refused.
  std::uint64_t scratch_bytes = 0;  ///< Charged besides, for the predictors that the pool keeps.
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

  /// As `acquire`, with predictors that the pool keeps between requests.
  [[nodiscard]] PooledModel use(std::string_view name);
  /// The same for a container anywhere, for callers with a layout of their own. Never pass a path from a request.
  [[nodiscard]] PooledModel use_file(const std::filesystem::path& path);
  /// The content that `version` of this pool stands for, even if its file has since been replaced or removed.
  [[nodiscard]] PooledModel use(const PooledModel::Version& version);

  /// Evicts and closes the model at `path`, if it is open. Its users finish first, and the next request opens it again.
  void close_file(const std::filesystem::path& path);
  /// Closes the models whose files are gone, which otherwise stay until they are asked for or make room.
  void close_removed();

  /// Acquires the model, and keeps it and its replacements from eviction until `unpin`. Pins do not nest.
  void pin(std::string_view name);
  void unpin(std::string_view name);

  /// What the folder holds now, sorted.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] PoolStats stats() const;

 private:
  std::shared_ptr<PoolCore> core_;
};

}  // namespace weightmap
