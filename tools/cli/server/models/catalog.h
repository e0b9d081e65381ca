// Which names are served, and from where. It looks at the disk only for a name that is asked for, so a server starts
// as soon with any number of models.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/cli/server/models/layout.h"
#include "tools/cli/server/models/model_config.h"

namespace weightmap::server {

struct Listing {
  std::vector<StoredVersion> versions;  ///< The highest first. Any may stand in for a higher one that does not load.
  std::size_t offered_count = 0;
  std::map<std::string, std::int64_t> labels;
  std::chrono::steady_clock::time_point time;

  /// Those that may be asked for by number.
  [[nodiscard]] std::span<const StoredVersion> offered() const { return {versions.data(), offered_count}; }
};

/// Safe to use from any thread.
class Catalog {
 public:
  /// Serves all of `folder` or, if that is empty, the models of `configs`. A listing is reused for `poll`.
  Catalog(std::string folder, ModelConfigs configs, std::chrono::steady_clock::duration poll);

  /// `name` must have passed `is_model_name`. An unknown one has no versions, and is not remembered.
  std::shared_ptr<const Listing> find(const std::string& name, bool afresh);
  /// Some may have no version.
  [[nodiscard]] std::vector<std::string> names() const;

  void configure(ModelConfigs configs);
  /// Forgets the listings that are too old to be used.
  void sweep();

 private:
  [[nodiscard]] std::shared_ptr<const Listing> list(const std::string& name) const;

  const std::string folder_;
  const std::chrono::steady_clock::duration poll_;
  mutable std::mutex mutex_;
  ModelConfigs configs_;
  std::unordered_map<std::string, std::shared_ptr<const Listing>> listings_;
};

}  // namespace weightmap::server
