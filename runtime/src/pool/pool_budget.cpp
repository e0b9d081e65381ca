// The part of `PoolCore` that charges models and predictors, and makes room.
#include <algorithm>

#include "runtime/src/pool/pool_core.h"

namespace weightmap {

const GraphInfo& PoolCore::graph_of(ServedFile& version) {
  Lock lock(mutex_);
  if (!version.graph) {
    auto described =
        unlocked(lock, [&] { return std::make_unique<const GraphInfo>(describe_graph(*version.serving)); });
    if (!version.graph) version.graph = std::move(described);
  }
  return *version.graph;
}

KeptPredictors PoolCore::borrow(ServedFile& version, const PredictOptions& options) {
  KeptPredictors borrowed;
  const Lock lock(mutex_);
  const auto found = std::find_if(version.idle.rbegin(), version.idle.rend(),
                                  [&](const KeptPredictor& kept) { return kept.suits(options); });
  if (found == version.idle.rend()) return borrowed;
  borrowed.splice(borrowed.end(), version.idle, std::prev(found.base()));  // It stays charged.
  --idle_predictors_;
  relist(version);
  return borrowed;
}

void PoolCore::keep(ServedFile& version, KeptPredictors returned) noexcept {
  KeptPredictor& kept = returned.front();
  const std::size_t bytes = kept.predictor.memory_bytes();
  Lock lock(mutex_);
  stats_.scratch_bytes += bytes - std::exchange(kept.charged_bytes, bytes);
  version.idle.splice(version.idle.end(), returned);
  ++idle_predictors_;
  relist(version);
  if (!trimming_) trim(lock);
}

// As a rule one thread trims at a time, and a victim stays charged until its pages are gone, so that no miss starts to
// read into room that is not there yet.
void PoolCore::trim(Lock& lock) noexcept {
  const auto too_many = [this] { return by_path_.size() > options_.max_open_models; };
  const auto too_large = [this] { return stats_.charged_bytes + stats_.scratch_bytes > options_.budget_bytes; };
  const auto must_drop = [&] { return too_large() || idle_predictors_ > options_.max_idle_predictors; };
  if (!too_many() && !must_drop()) return;
  trimming_ = true;
  while (true) {
    if (const auto entry = too_many() ? least_recent_idle(cold_) : cold_.end(); entry != cold_.end()) {
      erase(entry);
    } else if (const auto victim = model_to_evict(too_many()); victim != warm_.end()) {
      evict(victim, lock);
    } else if (!must_drop() || !drop_idle_predictors(lock)) {
      break;
    }
  }
  clear(trimming_);
}

PoolCore::Entries::iterator PoolCore::model_to_evict(bool too_many) noexcept {
  if (too_many || stats_.charged_bytes > options_.budget_bytes) return least_recent_idle(warm_);
  const std::uint64_t share = std::min(stats_.scratch_bytes, options_.predictor_share_bytes);
  if (stats_.charged_bytes + share <= options_.budget_bytes) return warm_.end();
  // The latest model does not make room for its own predictors.
  const auto victim = least_recent_idle(warm_);
  return victim == warm_.end() || std::next(victim) == warm_.end() ? warm_.end() : victim;
}

PoolCore::Entries::iterator PoolCore::least_recent_idle(Entries& entries) noexcept {
  return std::find_if(entries.begin(), entries.end(), [](const Entry& entry) {
    return entry.callers == 0 && !entry.busy && !entry.pinned && (!entry.current || entry.current->users == 0);
  });
}

void PoolCore::evict(Entries::iterator entry, Lock& lock) noexcept {
  ServedFile& version = *entry->current;
  entry->busy = true;
  std::optional<Model> serving = std::exchange(version.serving, std::nullopt);
  KeptPredictors idle = take_idle_predictors(version);
  version.graph.reset();
  unlocked(lock, [&] {
    idle.clear();
    serving.reset();
    version.mapped.evict();
    report(PoolEvent::Kind::evicted, version);
  });
  set_charged(version, false);
  ++stats_.evictions;
  move_to_end(entry, false);
  clear(entry->busy);
}

// Those of the least recently used model that has any, even if it is pinned or in use.
bool PoolCore::drop_idle_predictors(Lock& lock) noexcept {
  if (with_idle_.empty()) return false;
  KeptPredictors idle = take_idle_predictors(*with_idle_.front());
  unlocked(lock, [&] { idle.clear(); });
  return true;
}

KeptPredictors PoolCore::take_idle_predictors(ServedFile& version) noexcept {
  for (const KeptPredictor& kept : version.idle) stats_.scratch_bytes -= kept.charged_bytes;
  idle_predictors_ -= version.idle.size();
  KeptPredictors taken = std::exchange(version.idle, {});
  relist(version);
  return taken;
}

void PoolCore::relist(ServedFile& version) noexcept {
  std::list<ServedFile*>& from = version.spare_node.empty() ? with_idle_ : version.spare_node;
  std::list<ServedFile*>& to = version.idle.empty() ? version.spare_node : with_idle_;
  to.splice(to.end(), from, version.node);
}

void PoolCore::set_charged(ServedFile& version, bool charged) noexcept {
  if (std::exchange(version.charged, charged)) stats_.charged_bytes -= version.status.size;
  if (charged) stats_.charged_bytes += version.status.size;
}

}  // namespace weightmap
