// Which files of a pool are open, paged in and charged. It knows them by their absolute paths.
#pragma once

#include <weightmap/pool.h>

#include <condition_variable>
#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/src/pool/locking.h"
#include "runtime/src/pool/model_folder.h"
#include "runtime/src/pool/served_file.h"
#include "runtime/src/system/fork_guard.h"

namespace weightmap {

class PoolCore {
 public:
  PoolCore(const std::filesystem::path& folder, PoolOptions options) : folder_(folder), options_(std::move(options)) {}

  /// The version that serves `path`, paged in and with one more user.
  std::shared_ptr<ServedFile> take(const std::string& path, bool pin);
  /// The same for the content of `wanted`.
  std::shared_ptr<ServedFile> take_again(const std::shared_ptr<ServedFile>& wanted);
  void give_back(ServedFile& version) noexcept;
  void unpin(const std::string& path);
  void close(const std::string& path);
  void close_removed();

  // For a version that has a user.
  const GraphInfo& graph_of(ServedFile& version);
  /// One idle predictor that suits, or none.
  KeptPredictors borrow(ServedFile& version, const PredictOptions& options);
  /// Takes one predictor, borrowed or new.
  void keep(ServedFile& version, KeptPredictors returned) noexcept;

  [[nodiscard]] PoolStats stats() const;
  [[nodiscard]] const ModelFolder& folder() const { return folder_; }
  [[nodiscard]] Paging paging() const { return options_.paging; }

 private:
  // What the pool knows of one path.
  struct Entry {
    std::string path;
    std::shared_ptr<ServedFile> current;
    std::shared_ptr<ServedFile> candidate;    // The replacement that is being paged in.
    std::optional<sys::FileStatus> rejected;  // Not to be tried again.
    std::size_t callers = 0;                  // Calls that refer to the entry, which must not be erased under them.
    bool pinned = false;
    bool busy = false;       // Being paged in or evicted: requests wait.
    bool replacing = false;  // A new file is being checked: requests that find a file take `current`.
    bool warm = false;       // Which list it is in.
  };
  using Entries = std::list<Entry>;
  enum class Arrival { first, replacing_weights, replacing_graph };

  // In pool_core.cpp: opening and replacing.
  std::shared_ptr<ServedFile> open(const std::string& path, Lock& lock);
  std::shared_ptr<ServedFile> bring_in(Entry& entry, Lock& lock);
  void page_in(ServedFile& version, Arrival arrival, Lock& lock);
  std::shared_ptr<ServedFile> follow_change(Entries::iterator entry, const std::optional<sys::FileStatus>& status,
                                            Lock& lock);
  void handle_failed_replacement(Entries::iterator entry, const Error& error, const ServedFile* fresh,
                                 const std::optional<sys::FileStatus>& status, Lock& lock);
  void retire(Entries::iterator entry, std::shared_ptr<ServedFile> successor, Lock& lock);
  void abandon_other_threads() noexcept;
  Entries::iterator enter(const std::string& path);
  void leave(Entries::iterator entry) noexcept;

  // In pool_budget.cpp: charging and making room.
  void trim(Lock& lock) noexcept;
  Entries::iterator model_to_evict(bool too_many) noexcept;
  void evict(Entries::iterator entry, Lock& lock) noexcept;
  bool drop_idle_predictors(Lock& lock) noexcept;
  KeptPredictors take_idle_predictors(ServedFile& version) noexcept;
  void relist(ServedFile& version) noexcept;
  void set_charged(ServedFile& version, bool charged) noexcept;
  static Entries::iterator least_recent_idle(Entries& entries) noexcept;

  void erase(Entries::iterator entry) noexcept {
    if (entry->current) entry->current->retired = true;
    by_path_.erase(entry->path);
    list_of(*entry).erase(entry);
  }

  void move_to_end(Entries::iterator entry, bool warm) noexcept {
    Entries& from = list_of(*entry);
    entry->warm = warm;
    list_of(*entry).splice(list_of(*entry).end(), from, entry);
  }

  Entries& list_of(const Entry& entry) noexcept { return entry.warm ? warm_ : cold_; }

  void wait_until_idle(const Entry& entry, Lock& lock) {
    changed_.wait(lock, [&] { return !entry.busy; });
  }

  void clear(bool& flag) noexcept {
    flag = false;
    changed_.notify_all();
  }

  /// Without the lock.
  void report(PoolEvent::Kind kind, const ServedFile& version, std::string_view reason = {}) const noexcept {
    if (options_.on_event) options_.on_event({kind, version.mapped.path(), version.status.size, reason});
  }

  const ModelFolder folder_;
  const PoolOptions options_;

  mutable std::mutex mutex_;  // Guards all below, and the changing part of every version.
  std::condition_variable changed_;
  Entries warm_;  // Paged in; least recently used first.
  Entries cold_;  // The rest, likewise.
  std::map<std::string_view, Entries::iterator> by_path_;
  PoolStats stats_;
  std::list<ServedFile*> with_idle_;  // The versions that have idle predictors; least recently used first.
  std::size_t idle_predictors_ = 0;
  bool trimming_ = false;
  const sys::ForkGuard fork_guard_{mutex_, [this] { abandon_other_threads(); }};
};

}  // namespace weightmap
