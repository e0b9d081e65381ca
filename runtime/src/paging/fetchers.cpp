#include "runtime/src/paging/fetchers.h"

#include <array>
#include <chrono>
#include <exception>
#include <thread>

namespace weightmap {
namespace {

// They wait rather than compute, so the number of CPUs does not matter. With 2 ms a request, more gain nothing,
// and nor does MADV_WILLNEED.
constexpr std::size_t kMostHelpers = 15;
// About what starting them all costs.
constexpr std::chrono::milliseconds kPatience{1};

class WindowQueue {
 public:
  WindowQueue(std::span<const ByteRange> windows, const FetchWindow& fetch) : windows_(windows), fetch_(fetch) {}

  [[nodiscard]] std::size_t waiting() const { return windows_.size() - std::min(windows_.size(), next_.load()); }

  // False once there is no more to do.
  bool fetch_next() noexcept {
    const std::size_t position = next_++;
    if (position >= windows_.size()) return false;
    try {
      if (fetch_(windows_[position])) return true;
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
    next_ = windows_.size();
    return false;
  }

  void drain() noexcept {
    while (fetch_next()) {
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::span<const ByteRange> windows_;
  const FetchWindow& fetch_;
  std::atomic<std::size_t> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

}  // namespace

void fetch_windows(std::span<const ByteRange> windows, Helpers helpers, const FetchWindow& fetch) {
  WindowQueue queue(windows, fetch);
  if (helpers == Helpers::when_slow) {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (queue.fetch_next() && std::chrono::steady_clock::now() < deadline) {
    }
  }
  {
    std::array<sys::Thread, kMostHelpers> threads;
    for (sys::Thread& thread : threads) {
      if (queue.waiting() < 2 || !thread.start([&queue] { queue.drain(); })) break;
    }
    queue.drain();
  }
  queue.rethrow();
}

BackgroundFetch::BackgroundFetch(std::vector<ByteRange> windows, FetchWindow fetch)
    : windows_(std::move(windows)), fetch_(std::move(fetch)) {
  thread_.start([this] { run(); });
}

void BackgroundFetch::run() noexcept {
  try {
    fetch_windows(windows_, Helpers::at_once, [this](ByteRange window) { return !stopped_ && fetch_(window); });
  } catch (const std::exception&) {
    stopped_ = true;  // Whoever needs the page meets the failure again.
  }
  finished_ = true;
}

void BackgroundFetch::stop() noexcept {
  stopped_ = true;
  // Polls, since a lock could be left held in a forked child, and the wait is for a disk anyway.
  while (thread_.exists() && !finished_) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace weightmap
