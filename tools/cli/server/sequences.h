// The streams that are open, each with its state and the version that it began on.
#pragma once

#include <weightmap/pooled_model.h>
#include <weightmap/predictor_state.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "tools/cli/server/http/exchange.h"
#include "tools/cli/server/protocol/open_inference.h"

namespace weightmap::server {

struct SequenceOptions {
  unsigned max_count = 10'000;
  std::size_t max_bytes = std::size_t{1} << 30;
  Clock::duration idle_time = std::chrono::seconds(60);
};

struct OpenStream {
  PooledModel::Version content;
  std::int64_t version;
  PredictorState state;
};

/// Safe to use from any thread.
class Sequences {
  struct Entry {
    std::optional<OpenStream> stream{};  // Only the request whose turn it is touches it.
    std::size_t charged_bytes = 0;
    Clock::time_point used_at{};
    bool busy = false;
  };
  using Entries = std::map<std::pair<std::string, std::string>, Entry>;  // By model and id.

 public:
  /// One request's hold on a sequence.
  class Turn {
   public:
    /// Throws a `Refusal` if the sequence is unknown or in another request, or if there is no room for a new one.
    Turn(Sequences& sequences, const std::string& model, const SequenceStep& step);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// Empty at the start. The next request gets what it holds when the turn ends; left empty, the sequence is over.
    [[nodiscard]] std::optional<OpenStream>& stream() const { return entry_->second.stream; }
    /// Makes sure of room for a state of this size, or throws a `Refusal`.
    void reserve(std::size_t bytes);

   private:
    Sequences& sequences_;
    Entries::iterator entry_;
  };

  struct Totals {
    std::size_t count = 0;
    std::size_t bytes = 0;
  };

  explicit Sequences(const SequenceOptions& options) : options_(options) {}

  /// Ends those that have been idle too long.
  void expire();
  [[nodiscard]] Totals totals() const;

 private:
  [[nodiscard]] bool has_expired(const Entry& entry, Clock::time_point now) const {
    return !entry.busy && now - entry.used_at >= options_.idle_time;
  }

  const SequenceOptions options_;
  mutable std::mutex mutex_;
  Entries entries_;
  std::size_t bytes_ = 0;
};

}  // namespace weightmap::server
