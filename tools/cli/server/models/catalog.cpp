#include "tools/cli/server/models/catalog.h"

#include <algorithm>
#include <utility>

#include "runtime/src/base/message.h"

namespace weightmap::server {

Catalog::Catalog(std::string folder, ModelConfigs configs, std::chrono::steady_clock::duration poll)
    : folder_(std::move(folder)), poll_(poll), configs_(std::move(configs)) {}

std::shared_ptr<const Listing> Catalog::find(const std::string& name, bool afresh) {
  if (!afresh) {
    const std::lock_guard lock(mutex_);
    const auto known = listings_.find(name);
    if (known != listings_.end() && std::chrono::steady_clock::now() - known->second->time < poll_)
      return known->second;
  }
  std::shared_ptr<const Listing> listing = list(name);
  const std::lock_guard lock(mutex_);
  if (listing->versions.empty()) {
    listings_.erase(name);
  } else if (auto& kept = listings_[name]; !kept || kept->time < listing->time) {
    kept = listing;
  }
  return listing;
}

std::shared_ptr<const Listing> Catalog::list(const std::string& name) const {
  auto listing = std::make_shared<Listing>();
  listing->time = std::chrono::steady_clock::now();
  ModelConfig config{concat(folder_, '/', name)};
  if (folder_.empty()) {
    const std::lock_guard lock(mutex_);
    const auto found = configs_.find(name);
    if (found == configs_.end()) return listing;
    config = found->second;
  }
  listing->versions = find_versions(config.base_path);
  if (const auto& specific = config.specific_versions) {
    std::erase_if(listing->versions, [&](const StoredVersion& version) { return !specific->contains(version.number); });
  }
  listing->offered_count = std::min(listing->versions.size(), config.latest_versions);
  listing->labels = std::move(config.labels);
  return listing;
}

std::vector<std::string> Catalog::names() const {
  if (!folder_.empty()) return find_model_names(folder_);
  std::vector<std::string> names;
  const std::lock_guard lock(mutex_);
  names.reserve(configs_.size());
  for (const auto& [name, config] : configs_) names.push_back(name);
  return names;
}

void Catalog::configure(ModelConfigs configs) {
  const std::lock_guard lock(mutex_);
  configs_ = std::move(configs);
  listings_.clear();
}

void Catalog::sweep() {
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  std::erase_if(listings_, [&](const auto& entry) { return now - entry.second->time >= poll_; });
}

}  // namespace weightmap::server
