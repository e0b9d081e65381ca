#include "tools/cli/server/sequences.h"

namespace weightmap::server {

Sequences::Turn::Turn(Sequences& sequences, const std::string& model, const SequenceStep& step)
    : sequences_(sequences) {
  const SequenceOptions& options = sequences.options_;
  if (step.starts && sequences.totals().count >= options.max_count) sequences.expire();
  {
    const std::lock_guard lock(sequences.mutex_);
    Entries& entries = sequences.entries_;
    entry_ = entries.find({model, step.id});
    const bool is_new = entry_ == entries.end();
    if (!step.starts && (is_new || sequences.has_expired(entry_->second, Clock::now()))) {
      bad_request("sequence ", step.id, " of model ", quote(model),
                  " is not open: it has ended, or was idle past --stream-timeout; begin it with sequence_start");
    }
    if (is_new && entries.size() >= options.max_count) {
      refuse(Status::unavailable, "as many sequences are open as --max-streams allows; end one, or try again later");
    }
    if (is_new) entry_ = entries.try_emplace({model, step.id}).first;
    if (std::exchange(entry_->second.busy, true)) {
      refuse(Status::conflict, "sequence ", step.id,
             " is in another request; send each chunk after the last one's answer");
    }
  }
  // Even if this request fails, the next must not go on from the stream that the id had before.
  if (step.starts) stream().reset();
}

Sequences::Turn::~Turn() {
  const std::size_t bytes = stream() ? stream()->state.size_bytes() : 0;
  const std::lock_guard lock(sequences_.mutex_);
  Entry& entry = entry_->second;
  sequences_.bytes_ += bytes - std::exchange(entry.charged_bytes, bytes);
  entry.used_at = Clock::now();
  entry.busy = false;
  if (!entry.stream) sequences_.entries_.erase(entry_);
}

void Sequences::Turn::reserve(std::size_t bytes) {
  const std::lock_guard lock(sequences_.mutex_);
  std::size_t& charged = entry_->second.charged_bytes;
  if (bytes <= charged) return;
  if (sequences_.bytes_ - charged + bytes > sequences_.options_.max_bytes) {
    refuse(Status::unavailable, "this sequence's state of ", bytes,
           " bytes has no room within --max-stream-memory; end another, or try again later");
  }
  sequences_.bytes_ += bytes - std::exchange(charged, bytes);
}

void Sequences::expire() {
  Entries expired;  // Freed after the lock, since the last stream of a replaced model unmaps it.
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (!has_expired(entry->second, now)) continue;
    bytes_ -= entry->second.charged_bytes;
    expired.insert(entries_.extract(entry));
  }
}

Sequences::Totals Sequences::totals() const {
  const std::lock_guard lock(mutex_);
  return {entries_.size(), bytes_};
}

}  // namespace weightmap::server
