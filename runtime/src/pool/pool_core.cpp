#include "runtime/src/pool/pool_core.h"

#include <chrono>
#include <vector>

namespace weightmap {

std::shared_ptr<ServedFile> PoolCore::take(const std::string& path, bool pin) {
  auto status = sys::file_status(path);
  Lock lock(mutex_);
  const auto entry = enter(path);
  const OnExit left{[&] { leave(entry); }};

  // The old version stands in while another request checks a new file, but never for one that is gone.
  const auto is_settled = [&] { return !entry->busy && (status || !entry->replacing); };
  changed_.wait(lock, is_settled);
  const auto differs = [&] { return entry->current && status != entry->current->status; };
  // A difference counts only if the path was asked about after the current version was opened.
  for (std::optional<sys::FileStatus> asked_after; differs() && asked_after != entry->current->status;) {
    asked_after = entry->current->status;
    status = unlocked(lock, [&] { return sys::file_status(path); });
    changed_.wait(lock, is_settled);
  }
  if (const ServedFile* current = entry->current.get()) {
    const bool may_be_mended = current->refusal && (differs() || status->changed_ns != current->status.changed_ns);
    if (may_be_mended || current->spoiled()) retire(entry, nullptr, lock);
  }
  std::shared_ptr<ServedFile> version;
  if (differs()) version = follow_change(entry, status, lock);
  if (version) {
    ++stats_.misses;
  } else if (entry->current && entry->current->serving) {
    version = entry->current;
    ++version->users;
    ++stats_.hits;
  } else {
    version = bring_in(*entry, lock);
    ++stats_.misses;
  }
  entry->pinned = entry->pinned || pin;
  move_to_end(entry, true);
  return version;
}

std::shared_ptr<ServedFile> PoolCore::take_again(const std::shared_ptr<ServedFile>& wanted) {
  const auto is_retired = [&] {
    const Lock lock(mutex_);
    return wanted->retired;
  };
  // A file that was only closed, or touched, is opened again and has the same content.
  const std::string& path = wanted->mapped.path();
  if (!is_retired() || sys::file_status(path)) {
    try {
      std::shared_ptr<ServedFile> current = take(path, false);
      if (current->mapped.content_hash() == wanted->mapped.content_hash()) return current;
      give_back(*current);
    } catch (const Error&) {
      if (!is_retired()) throw;
    }
  }
  const auto now = sys::file_status(path);
  const Lock lock(mutex_);
  const bool is_copy = wanted->serving && wanted->is_private_copy(*wanted->serving, options_.paging);
  if (!is_copy && (wanted->spoiled() || (now && now->same_file(wanted->status)))) ServedFile::fail_as_changed(path);
  if (!wanted->serving) wanted->serving = wanted->mapped;
  ++wanted->users;
  ++stats_.hits;
  set_charged(*wanted, true);
  return wanted;
}

void PoolCore::give_back(ServedFile& version) noexcept {
  KeptPredictors idle;  // Destroyed after the lock is released.
  Lock lock(mutex_);
  if (--version.users == 0 && version.retired) {
    set_charged(version, false);
    idle = take_idle_predictors(version);
  }
  if (!trimming_) trim(lock);
}

void PoolCore::unpin(const std::string& path) {
  Lock lock(mutex_);
  if (const auto found = by_path_.find(path); found != by_path_.end()) found->second->pinned = false;
  if (!trimming_) trim(lock);
}

void PoolCore::close(const std::string& path) {
  Lock lock(mutex_);
  const auto entry = enter(path);
  const OnExit left{[&] { leave(entry); }};
  changed_.wait(lock, [&] { return !entry->busy && !entry->replacing; });
  if (entry->current && entry->current->serving && entry->current->users == 0) evict(entry, lock);
  retire(entry, nullptr, lock);
}

void PoolCore::close_removed() {
  std::vector<std::string> paths;
  {
    const Lock lock(mutex_);
    paths.reserve(by_path_.size());
    for (const auto& [path, entry] : by_path_) paths.emplace_back(path);
  }
  for (const std::string& path : paths) {
    if (!sys::file_status(path)) close(path);
  }
}

PoolStats PoolCore::stats() const {
  const Lock lock(mutex_);
  PoolStats result = stats_;
  result.open_models = by_path_.size();
  return result;
}

std::shared_ptr<ServedFile> PoolCore::open(const std::string& path, Lock& lock) {
  return unlocked(lock, [&] {
    try {
      return std::make_shared<ServedFile>(path, options_.guard_mappings);
    } catch (const Error& error) {
      if (options_.on_event && error.code() != ErrorCode::not_found) {
        options_.on_event({.kind = PoolEvent::Kind::rejected, .path = path, .reason = error.what()});
      }
      throw;
    }
  });
}

std::shared_ptr<ServedFile> PoolCore::bring_in(Entry& entry, Lock& lock) {
  entry.busy = true;
  const OnExit done{[&] { clear(entry.busy); }};
  if (!entry.current) entry.current = open(entry.path, lock);
  // A replacement may be checked meanwhile, but it waits for `busy` before it takes the place.
  ServedFile& version = *entry.current;
  if (version.refusal) throw Error(*version.refusal);
  try {
    page_in(version, Arrival::first, lock);
  } catch (const Error& error) {
    const bool failed_to_verify = options_.verify_first_use && !version.verified && error.code() == ErrorCode::damaged;
    if (failed_to_verify) version.refusal = std::make_unique<Error>(error);
    throw;
  }
  return entry.current;
}

// Makes room, checks the version, and brings it in for its first user.
void PoolCore::page_in(ServedFile& version, Arrival arrival, Lock& lock) {
  const bool is_replacement = arrival != Arrival::first;
  const bool verify =
      !version.verified && (options_.verify_first_use || (is_replacement && options_.verify_replacements));
  set_charged(version, true);
  // An eviction that waits for a dead disk must not keep all other models out.
  changed_.wait_for(lock, std::chrono::seconds(1), [this] { return !trimming_; });
  trim(lock);
  try {
    version.serving = unlocked(lock, [&] {
      try {
        if (is_replacement) version.check_as_replacement(arrival == Arrival::replacing_graph);
        if (verify) version.mapped.verify();
        Model model = version.page_in(options_.paging, verify);
        report(is_replacement ? PoolEvent::Kind::replaced : PoolEvent::Kind::loaded, version);
        return model;
      } catch (const Error& error) {
        report(PoolEvent::Kind::rejected, version, error.what());
        throw;
      }
    });
  } catch (...) {
    unlocked(lock, [&] { version.mapped.evict(); });
    set_charged(version, false);
    throw;
  }
  version.verified = version.verified || verify;
  ++version.users;
}

// The path has a `status` other than the entry's version. Returns its replacement, taken, if that is sound.
// Either way the entry is idle afterwards.
std::shared_ptr<ServedFile> PoolCore::follow_change(Entries::iterator entry,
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
    const Arrival arrival = entry->current->has_graph ? Arrival::replacing_graph : Arrival::replacing_weights;
    fresh = open(entry->path, lock);
    entry->candidate = fresh;
    page_in(*fresh, arrival, lock);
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
void PoolCore::handle_failed_replacement(Entries::iterator entry, const Error& error, const ServedFile* fresh,
                                         const std::optional<sys::FileStatus>& status, Lock& lock) {
  // The limit on locked memory may have room for one version only. If the old one fits, so does this one.
  const bool past_limit =
      error.code() == ErrorCode::limit_exceeded && options_.paging == Paging::lock && fresh != nullptr;
  const bool fits_alone = past_limit && entry->current && fresh->status.size <= entry->current->status.size;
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

void PoolCore::retire(Entries::iterator entry, std::shared_ptr<ServedFile> successor, Lock& lock) {
  const bool is_replaced = successor != nullptr;
  move_to_end(entry, is_replaced);
  entry->rejected.reset();
  std::shared_ptr<ServedFile> old = std::exchange(entry->current, std::move(successor));
  if (!old) return;
  old->retired = true;
  if (old->users == 0) set_charged(*old, false);
  KeptPredictors idle = take_idle_predictors(*old);
  entry->busy = true;
  unlocked(lock, [&] {
    if (!is_replaced) report(PoolEvent::Kind::closed, *old);
    idle.clear();
    old.reset();
  });
  clear(entry->busy);
}

// In a forked child, the calls that other threads were in never return.
void PoolCore::abandon_other_threads() noexcept {
  std::construct_at(&changed_);  // The old one counts their waits, and could not even be destroyed.
  trimming_ = false;
  for (Entries* entries : {&warm_, &cold_}) {
    for (Entry& entry : *entries) {
      entry.callers = 0;
      entry.busy = entry.replacing = false;
      if (entry.candidate && entry.candidate != entry.current) set_charged(*entry.candidate, false);
      if (entry.current && !entry.current->serving) set_charged(*entry.current, false);
    }
  }
}

PoolCore::Entries::iterator PoolCore::enter(const std::string& path) {
  auto found = by_path_.find(path);
  if (found == by_path_.end()) {
    Entries added(1, Entry{path});
    found = by_path_.emplace(added.front().path, added.begin()).first;
    cold_.splice(cold_.end(), added);
  }
  ++found->second->callers;
  return found->second;
}

void PoolCore::leave(Entries::iterator entry) noexcept {
  if (--entry->callers == 0 && !entry->current && !entry->pinned) erase(entry);
}

}  // namespace weightmap
