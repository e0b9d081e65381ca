// From a model's name in a request to a model in the pool: its versions, their conversion, and what stands in for one
// that does not load.
#pragma once

#include <weightmap/paging.h>
#include <weightmap/pool.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/cli/server/models/catalog.h"
#include "tools/cli/server/models/conversions.h"
#include "tools/cli/server/models/log.h"
#include "tools/cli/server/protocol/routes.h"
#include "tools/cli/server/protocol/tensorflow_serving.h"

namespace weightmap::server {

struct RepositoryOptions {
  std::string folder;  ///< Empty if `configs` has the models. All paths are absolute.
  ModelConfigs configs;
  std::string cache_folder;
  std::uint64_t budget_bytes = std::numeric_limits<std::uint64_t>::max();
  Paging paging = Paging::background;
  Clock::duration poll = std::chrono::seconds(1);
};

/// What became of the search for a model.
struct Resolution {
  std::shared_ptr<const Listing> listing;
  /// The versions that were tried, the highest first. With a model, its own comes last; with none at all, the name or
  /// the version is unknown.
  std::vector<VersionStatus> tried{};
  std::optional<PooledModel> model{};
  std::string converting{};  ///< Without a model, a source that is worth waiting for.

  [[nodiscard]] std::int64_t version() const { return tried.back().version; }
};

/// Safe to use from any thread. Its functions may wait for the disk.
class Repository {
 public:
  Repository(const RepositoryOptions& options, std::size_t max_waiters, Log& log);

  /// Throws a `Refusal` for an unknown label or signature, and an `Error` if the system fails.
  Resolution resolve(const ModelSpec& spec, const std::string& signature);
  /// Frees a model's memory until its next request. Returns whether there is one of that name.
  bool unload(const std::string& name);
  /// Lets go of what has been removed.
  void sweep();

  Catalog& catalog() { return catalog_; }
  Conversions& conversions() { return conversions_; }
  ModelPool& pool() { return pool_; }

 private:
  /// Returns false if the listing turns out to be stale.
  bool try_version(const StoredVersion& version, const std::string& signature, Resolution& resolution);

  Catalog catalog_;
  Conversions conversions_;
  ModelPool pool_;
};

}  // namespace weightmap::server
