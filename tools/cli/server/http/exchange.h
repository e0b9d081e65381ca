// A request on its way between its connection and whoever answers it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "tools/cli/server/http/message.h"

namespace weightmap::server {

using Clock = std::chrono::steady_clock;

/// Counts bytes in a shared total for as long as it lives. The total must outlive it.
class BufferCharge {
 public:
  explicit BufferCharge(std::atomic<std::size_t>& total) noexcept : total_(total) {}
  BufferCharge(BufferCharge&& other) noexcept : total_(other.total_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~BufferCharge() { set(0); }

  void set(std::size_t bytes) noexcept { total_ += bytes - std::exchange(bytes_, bytes); }

 private:
  std::atomic<std::size_t>& total_;
  std::size_t bytes_ = 0;
};

/// Safe to use from any thread. A request is settled once: by its answer, by its deadline or by its client leaving.
class Exchange {
 public:
  Exchange(Request received, Clock::time_point due, BufferCharge charge, std::function<void(Response)> deliver)
      : request(std::move(received)), deadline(due), charge_(std::move(charge)), deliver_(std::move(deliver)) {}

  /// Whether more work on it would be wasted.
  [[nodiscard]] bool is_settled() const noexcept { return settled_; }
  /// True for the first caller alone, who must then `deliver` unless the client has left.
  [[nodiscard]] bool settle() noexcept { return !settled_.exchange(true); }
  void deliver(Response response) const { deliver_(std::move(response)); }

  /// Does nothing if it is too late.
  void answer(Response response) {
    if (settle()) deliver(std::move(response));
  }

  const Request request;
  const Clock::time_point deadline;

 private:
  BufferCharge charge_;
  const std::function<void(Response)> deliver_;
  std::atomic<bool> settled_ = false;
};

using ExchangePtr = std::shared_ptr<Exchange>;

}  // namespace weightmap::server
