#include <weightmap/pool.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "runtime/src/container/container.h"
#include "runtime/src/pool/model_folder.h"
#include "runtime/src/pool/served_file.h"

namespace weightmap {
namespace {

using Lock = std::unique_lock<std::mutex>;

// Runs `work` with the lock released; all that may wait for the disk goes through here.
template <typename Work>
auto unlocked(Lock& lock, const Work& work) {
  struct Relock {
    Lock& released;
    ~Relock() { released.lock(); }
  };
  lock.unlock();
  const Relock relock{lock};
  return work();
}

template <typename Work>
struct OnExit {
  Work work;
  ~OnExit() { work(); }
};
template <typename Work>
OnExit(Work) -> OnExit<Work>;

// What the pool knows of one name.
struct Slot {
  std::string name;
  std::shared_ptr<Version> current;
  std::optional<sys::FileStatus> rejected;  // Not to be tried again.
  std::size_t visitors = 0;                 // Calls that refer to the slot, which must not be erased under them.
  bool pinned = false;
  bool busy = false;       // Being paged in or evicted: requests wait.
  bool replacing = false;  // A new file is being checked: requests take `current`.
  bool warm = false;       // Which list it is in.
};
using Slots = std::list<Slot>;

}  // namespace

class ModelPool::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(const std::filesystem::path& folder, const PoolOptions& options) : folder_(folder), options_(options) {}

  Model acquire(std::string_view name, bool pin) {
    const std::shared_ptr<Version> version = take(name, pin);
    // `serving` is safe to read, and stays, while the version has a user.
    const auto release = [pool = shared_from_this(), version](const Container*) { pool->give_back(*version); };
    return Container::model_of({&container_of(*version->serving), release});
  }

  void unpin(std::string_view name) {
    Lock lock(mutex_);
    if (const auto found = by_name_.find(name); found != by_name_.end()) found->second->pinned = false;
    if (!trimming_) trim(lock);
  }

  PoolStats stats() const {
    const Lock lock(mutex_);
    PoolStats result = stats_;
    result.open_models = by_name_.size();
    return result;
  }

  const ModelFolder& folder() const { return folder_; }

 private:
  // The version that serves `name`, paged in and with one more user.
  std::shared_ptr<Version> take(std::string_view name, bool pin) {
    const std::string path = folder_.path_of(name);
    const auto status = sys::file_status(path);
    Lock lock(mutex_);
    const auto slot = slot_for(name);
    ++slot->visitors;
    const OnExit leave{[&] {
      if (--slot->visitors == 0 && !slot->current && !slot->pinned) erase(slot);
    }};

    wait_until_idle(*slot, lock);
    std::shared_ptr<Version> version;
    if (slot->current && status != slot->current->status) version = follow_change(slot, path, lock);
    if (version) {
      ++stats_.misses;
    } else if (slot->current && slot->current->serving) {
      version = slot->current;
      ++version->users;
      ++stats_.hits;
    } else {
      version = bring_in(*slot, path, lock);
      ++stats_.misses;
    }
    slot->pinned = slot->pinned || pin;
    move_to_end(slot, true);
    return version;
  }

  void give_back(Version& version) noexcept {
    Lock lock(mutex_);
    if (--version.users == 0 && version.retired) set_charged(version, false);
    if (!trimming_) trim(lock);
  }

  std::shared_ptr<Version> bring_in(Slot& slot, const std::string& path, Lock& lock) {
    slot.busy = true;
    const OnExit done{[&] { clear(slot.busy); }};
    if (!slot.current) slot.current = unlocked(lock, [&] { return std::make_shared<Version>(path); });
    page_in(*slot.current, lock, [] {});
    return slot.current;
  }

  // Makes room, runs `check`, and brings the version in for its first user.
  template <typename Check>
  void page_in(Version& version, Lock& lock, const Check& check) {
    set_charged(version, true);
    changed_.wait(lock, [this] { return !trimming_; });
    trim(lock);
    try {
      version.serving = unlocked(lock, [&] {
        check();
        return version.page_in(options_.paging);
      });
    } catch (...) {
      unlocked(lock, [&] { version.mapped.evict(); });
      set_charged(version, false);
      throw;
    }
    ++version.users;
  }

  // The path seems to name something other than the slot's version. Returns its replacement, taken, if that is sound.
  // Either way the slot is idle afterwards.
  std::shared_ptr<Version> follow_change(Slots::iterator slot, const std::string& path, Lock& lock) {
    // Asked again, as the first answer may be older than the version.
    const auto status = sys::file_status(path);
    if (status == slot->current->status) return nullptr;
    const bool overwritten = status && status->same_file(slot->current->status);
    if (overwritten && !(options_.paging == Paging::read && slot->current->serving)) {
      retire(slot, nullptr, lock);  // The mapping shows the new bytes, so there is no old model left to serve.
      return nullptr;
    }
    if (slot->replacing || (status && status == slot->rejected)) return nullptr;

    slot->replacing = true;
    const OnExit done{[&] { clear(slot->replacing); }};
    std::shared_ptr<Version> fresh;
    try {
      const bool needs_graph = slot->current->has_graph;
      fresh = unlocked(lock, [&] { return std::make_shared<Version>(path); });
      page_in(*fresh, lock, [&] { fresh->check_as_replacement(needs_graph, options_.verify_replacements); });
    } catch (const Error& error) {
      wait_until_idle(*slot, lock);
      if (error.code() == ErrorCode::not_found) {
        retire(slot, nullptr, lock);
        throw;
      }
      // The limit on locked memory may have room for one version only. If the old one fits, so does this one.
      const bool past_limit = error.code() == ErrorCode::limit_exceeded && options_.paging == Paging::lock && fresh;
      const bool fits_alone = past_limit && fresh->status.size <= slot->current->status.size;
      if (fits_alone && slot->current->serving && slot->current->users == 0) {
        retire(slot, nullptr, lock);
        ++stats_.replacements;
        return nullptr;
      }
      // Other failures, such as a lack of descriptors, may pass.
      if (error.code() == ErrorCode::damaged || error.code() == ErrorCode::unsupported || (past_limit && !fits_alone)) {
        slot->rejected = fresh ? fresh->status : status;
      }
      ++stats_.rejected_replacements;
      stats_.last_rejection = error.what();
      return nullptr;
    }
    wait_until_idle(*slot, lock);
    ++stats_.replacements;
    retire(slot, fresh, lock);
    return fresh;
  }

  void retire(Slots::iterator slot, std::shared_ptr<Version> successor, Lock& lock) {
    move_to_end(slot, successor != nullptr);
    slot->rejected.reset();
    std::shared_ptr<Version> old = std::exchange(slot->current, std::move(successor));
    if (!old) return;
    old->retired = true;
    if (old->users == 0) set_charged(*old, false);
    slot->busy = true;
    unlocked(lock, [&] { old.reset(); });
    clear(slot->busy);
  }

  // One thread trims at a time, and a victim stays charged until its pages are gone, so that no miss starts to read
  // into room that is not there yet.
  void trim(Lock& lock) noexcept {
    const auto too_many = [this] { return by_name_.size() > options_.max_open_models; };
    const auto too_large = [this] { return stats_.charged_bytes > options_.budget_bytes; };
    if (!too_many() && !too_large()) return;
    trimming_ = true;
    while (true) {
      if (const auto slot = too_many() ? least_recent_idle(cold_) : cold_.end(); slot != cold_.end()) {
        erase(slot);
        continue;
      }
      const auto victim = too_many() || too_large() ? least_recent_idle(warm_) : warm_.end();
      if (victim == warm_.end()) break;
      evict(victim, lock);
    }
    clear(trimming_);
  }

  static Slots::iterator least_recent_idle(Slots& slots) {
    return std::find_if(slots.begin(), slots.end(), [](const Slot& slot) {
      return slot.visitors == 0 && !slot.pinned && (!slot.current || slot.current->users == 0);
    });
  }

  void evict(Slots::iterator slot, Lock& lock) noexcept {
    Version& version = *slot->current;
    slot->busy = true;
    std::optional<Model> serving = std::exchange(version.serving, std::nullopt);
    unlocked(lock, [&] {
      serving.reset();
      version.mapped.evict();
    });
    set_charged(version, false);
    ++stats_.evictions;
    move_to_end(slot, false);
    clear(slot->busy);
  }

  void set_charged(Version& version, bool charged) noexcept {
    if (std::exchange(version.charged, charged)) stats_.charged_bytes -= version.status.size;
    if (charged) stats_.charged_bytes += version.status.size;
  }

  Slots::iterator slot_for(std::string_view name) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    Slots added(1, Slot{std::string(name)});
    const auto slot = added.begin();
    by_name_.emplace(slot->name, slot);
    cold_.splice(cold_.end(), added);
    return slot;
  }

  void erase(Slots::iterator slot) noexcept {
    by_name_.erase(slot->name);
    list_of(*slot).erase(slot);
  }

  void move_to_end(Slots::iterator slot, bool warm) noexcept {
    Slots& from = list_of(*slot);
    slot->warm = warm;
    list_of(*slot).splice(list_of(*slot).end(), from, slot);
  }

  Slots& list_of(const Slot& slot) noexcept { return slot.warm ? warm_ : cold_; }

  void wait_until_idle(const Slot& slot, Lock& lock) {
    changed_.wait(lock, [&] { return !slot.busy; });
  }

  void clear(bool& flag) noexcept {
    flag = false;
    changed_.notify_all();
  }

  const ModelFolder folder_;
  const PoolOptions options_;

  mutable std::mutex mutex_;  // Guards all below, and the changing part of every version.
  std::condition_variable changed_;
  Slots warm_;  // Paged in; least recently used first.
  Slots cold_;  // The rest, likewise.
  std::map<std::string_view, Slots::iterator> by_name_;
  PoolStats stats_;
  bool trimming_ = false;
};

ModelPool::ModelPool(const std::filesystem::path& folder, const PoolOptions& options)
    : impl_(std::make_shared<Impl>(folder, options)) {}

Model ModelPool::acquire(std::string_view name) { return impl_->acquire(name, false); }

void ModelPool::pin(std::string_view name) { impl_->acquire(name, true); }

void ModelPool::unpin(std::string_view name) { impl_->unpin(name); }

std::vector<std::string> ModelPool::names() const { return impl_->folder().names(); }

PoolStats ModelPool::stats() const { return impl_->stats(); }

}  // namespace weightmap
