#include <weightmap/pool.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>

#include "runtime/src/container/container.h"
#include "runtime/src/pool/locking.h"
#include "runtime/src/pool/model_folder.h"
#include "runtime/src/pool/served_file.h"
#include "runtime/src/system/fork_guard.h"

namespace weightmap {
namespace {

// What the pool knows of one name.
struct PoolEntry {
  std::string name;
  std::shared_ptr<ServedFile> current;
  std::shared_ptr<ServedFile> candidate;    // The replacement that is being paged in.
  std::optional<sys::FileStatus> rejected;  // Not to be tried again.
  std::size_t callers = 0;                  // Calls that refer to the entry, which must not be erased under them.
  bool pinned = false;
  bool busy = false;       // Being paged in or evicted: requests wait.
  bool replacing = false;  // A new file is being checked: requests take `current`.
  bool warm = false;       // Which list it is in.
};
using PoolEntries = std::list<PoolEntry>;

}  // namespace

class ModelPool::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(const std::filesystem::path& folder, const PoolOptions& options) : folder_(folder), options_(options) {}

  Model acquire(std::string_view name, bool pin) {
    const std::shared_ptr<ServedFile> version = take(name, pin);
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
  std::shared_ptr<ServedFile> take(std::string_view name, bool pin) {
    const std::string path = folder_.path_of(name);
    auto status = sys::file_status(path);
    Lock lock(mutex_);
    const auto entry = entry_for(name);
    ++entry->callers;
    const OnExit leave{[&] {
      if (--entry->callers == 0 && !entry->current && !entry->pinned) erase(entry);
    }};

    wait_until_idle(*entry, lock);
    const auto differs = [&] { return entry->current && status != entry->current->status; };
    // A difference counts only if the path was asked about after the current version was opened.
    for (std::optional<sys::FileStatus> asked_after; differs() && asked_after != entry->current->status;) {
      asked_after = entry->current->status;
      status = unlocked(lock, [&] { return sys::file_status(path); });
      wait_until_idle(*entry, lock);
    }
    std::shared_ptr<ServedFile> version;
    if (differs()) version = follow_change(entry, path, status, lock);
    if (version) {
      ++stats_.misses;
    } else if (entry->current && entry->current->serving) {
      version = entry->current;
      ++version->users;
      ++stats_.hits;
    } else {
      version = bring_in(*entry, path, lock);
      ++stats_.misses;
    }
    entry->pinned = entry->pinned || pin;
    move_to_end(entry, true);
    return version;
  }

  void give_back(ServedFile& version) noexcept {
    Lock lock(mutex_);
    if (--version.users == 0 && version.retired) set_charged(version, false);
    if (!trimming_) trim(lock);
  }

  std::shared_ptr<ServedFile> bring_in(PoolEntry& entry, const std::string& path, Lock& lock) {
    entry.busy = true;
    const OnExit done{[&] { clear(entry.busy); }};
    if (!entry.current) entry.current = unlocked(lock, [&] { return std::make_shared<ServedFile>(path); });
    page_in(*entry.current, lock, [] {});
    return entry.current;
  }

  // Makes room, runs `check`, and brings the version in for its first user.
  template <typename Check>
  void page_in(ServedFile& version, Lock& lock, const Check& check) {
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

  // The path has a `status` other than the entry's version. Returns its replacement, taken, if that is sound.
  // Either way the entry is idle afterwards.
  std::shared_ptr<ServedFile> follow_change(PoolEntries::iterator entry, const std::string& path,
                                            const std::optional<sys::FileStatus>& status, Lock& lock) {
    const bool overwritten = status && status->same_file(entry->current->status);
    if (overwritten && !(options_.paging == Paging::read && entry->current->serving)) {
      retire(entry, nullptr, lock);  // The mapping shows the new bytes, so there is no old model left to serve.
      return nullptr;
    }
    if (entry->replacing || (status && status == entry->rejected)) return nullptr;

    entry->replacing = true;
    const OnExit done{[&] {
      entry->candidate.reset();
      clear(entry->replacing);
    }};
    std::shared_ptr<ServedFile> fresh;
    try {
      const bool needs_graph = entry->current->has_graph;
      fresh = unlocked(lock, [&] { return std::make_shared<ServedFile>(path); });
      entry->candidate = fresh;
      page_in(*fresh, lock, [&] { fresh->check_as_replacement(needs_graph, options_.verify_replacements); });
    } catch (const Error& error) {
      wait_until_idle(*entry, lock);
      if (error.code() == ErrorCode::not_found) {
        retire(entry, nullptr, lock);
        throw;
      }
      handle_failed_replacement(entry, error, fresh.get(), status, lock);
      return nullptr;
    }
    wait_until_idle(*entry, lock);
    ++stats_.replacements;
    retire(entry, fresh, lock);
    return fresh;
  }

  // `fresh` is null if the new file could not be opened.
  void handle_failed_replacement(PoolEntries::iterator entry, const Error& error, const ServedFile* fresh,
                                 const std::optional<sys::FileStatus>& status, Lock& lock) {
    // The limit on locked memory may have room for one version only. If the old one fits, so does this one.
    const bool past_limit =
        error.code() == ErrorCode::limit_exceeded && options_.paging == Paging::lock && fresh != nullptr;
    const bool fits_alone = past_limit && fresh->status.size <= entry->current->status.size;
    if (fits_alone && entry->current->serving && entry->current->users == 0) {
      retire(entry, nullptr, lock);
      ++stats_.replacements;
      return;
    }
    // Other failures, such as a lack of descriptors, may pass.
    if (error.code() == ErrorCode::damaged || error.code() == ErrorCode::unsupported || (past_limit && !fits_alone)) {
      entry->rejected = fresh != nullptr ? fresh->status : status;
    }
    ++stats_.rejected_replacements;
    stats_.last_rejection = error.what();
  }

  void retire(PoolEntries::iterator entry, std::shared_ptr<ServedFile> successor, Lock& lock) {
    move_to_end(entry, successor != nullptr);
    entry->rejected.reset();
    std::shared_ptr<ServedFile> old = std::exchange(entry->current, std::move(successor));
    if (!old) return;
    old->retired = true;
    if (old->users == 0) set_charged(*old, false);
    entry->busy = true;
    unlocked(lock, [&] { old.reset(); });
    clear(entry->busy);
  }

  // One thread trims at a time, and a victim stays charged until its pages are gone, so that no miss starts to read
  // into room that is not there yet.
  void trim(Lock& lock) noexcept {
    const auto too_many = [this] { return by_name_.size() > options_.max_open_models; };
    const auto too_large = [this] { return stats_.charged_bytes > options_.budget_bytes; };
    if (!too_many() && !too_large()) return;
    trimming_ = true;
    while (true) {
      if (const auto entry = too_many() ? least_recent_idle(cold_) : cold_.end(); entry != cold_.end()) {
        erase(entry);
        continue;
      }
      const auto victim = too_many() || too_large() ? least_recent_idle(warm_) : warm_.end();
      if (victim == warm_.end()) break;
      evict(victim, lock);
    }
    clear(trimming_);
  }

  static PoolEntries::iterator least_recent_idle(PoolEntries& entries) {
    return std::find_if(entries.begin(), entries.end(), [](const PoolEntry& entry) {
      return entry.callers == 0 && !entry.pinned && (!entry.current || entry.current->users == 0);
    });
  }

  void evict(PoolEntries::iterator entry, Lock& lock) noexcept {
    ServedFile& version = *entry->current;
    entry->busy = true;
    std::optional<Model> serving = std::exchange(version.serving, std::nullopt);
    unlocked(lock, [&] {
      serving.reset();
      version.mapped.evict();
    });
    set_charged(version, false);
    ++stats_.evictions;
    move_to_end(entry, false);
    clear(entry->busy);
  }

  // In a forked child, the calls that other threads were in never return.
  void abandon_other_threads() noexcept {
    std::construct_at(&changed_);  // The old one counts their waits, and could not even be destroyed.
    trimming_ = false;
    for (PoolEntries* entries : {&warm_, &cold_}) {
      for (PoolEntry& entry : *entries) {
        entry.callers = 0;
        entry.busy = entry.replacing = false;
        if (entry.candidate && entry.candidate != entry.current) set_charged(*entry.candidate, false);
        if (entry.current && !entry.current->serving) set_charged(*entry.current, false);
      }
    }
  }

  void set_charged(ServedFile& version, bool charged) noexcept {
    if (std::exchange(version.charged, charged)) stats_.charged_bytes -= version.status.size;
    if (charged) stats_.charged_bytes += version.status.size;
  }

  PoolEntries::iterator entry_for(std::string_view name) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    PoolEntries added(1, PoolEntry{std::string(name)});
    const auto entry = added.begin();
    by_name_.emplace(entry->name, entry);
    cold_.splice(cold_.end(), added);
    return entry;
  }

  void erase(PoolEntries::iterator entry) noexcept {
    by_name_.erase(entry->name);
    list_of(*entry).erase(entry);
  }

  void move_to_end(PoolEntries::iterator entry, bool warm) noexcept {
    PoolEntries& from = list_of(*entry);
    entry->warm = warm;
    list_of(*entry).splice(list_of(*entry).end(), from, entry);
  }

  PoolEntries& list_of(const PoolEntry& entry) noexcept { return entry.warm ? warm_ : cold_; }

  void wait_until_idle(const PoolEntry& entry, Lock& lock) {
    changed_.wait(lock, [&] { return !entry.busy; });
  }

  void clear(bool& flag) noexcept {
    flag = false;
    changed_.notify_all();
  }

  const ModelFolder folder_;
  const PoolOptions options_;

  mutable std::mutex mutex_;  // Guards all below, and the changing part of every version.
  std::condition_variable changed_;
  PoolEntries warm_;  // Paged in; least recently used first.
  PoolEntries cold_;  // The rest, likewise.
  std::map<std::string_view, PoolEntries::iterator> by_name_;
  PoolStats stats_;
  bool trimming_ = false;
  const sys::ForkGuard fork_guard_{mutex_, [this] { abandon_other_threads(); }};
};

ModelPool::ModelPool(const std::filesystem::path& folder, const PoolOptions& options)
    : impl_(std::make_shared<Impl>(folder, options)) {}

Model ModelPool::acquire(std::string_view name) { return impl_->acquire(name, false); }

void ModelPool::pin(std::string_view name) { impl_->acquire(name, true); }

void ModelPool::unpin(std::string_view name) { impl_->unpin(name); }

std::vector<std::string> ModelPool::names() const { return impl_->folder().names(); }

PoolStats ModelPool::stats() const { return impl_->stats(); }

}  // namespace weightmap
