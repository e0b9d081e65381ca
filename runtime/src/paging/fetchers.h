// Keeping many requests in flight, which is what makes a slow disk fast.
#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "runtime/src/paging/byte_range.h"
#include "runtime/src/system/thread.h"

namespace weightmap {

/// Fetches one window, and returns false to stop the rest. Called from several threads at once.
using FetchWindow = std::function<bool(ByteRange)>;

enum class Helpers {
  at_once,    ///< The windows are known to be on disk.
  when_slow,  ///< They may be in memory, where starting threads would take longer than the work.
};

/// Begins the windows in order, on the calling thread and its helpers. Rethrows the first exception.
void fetch_windows(std::span<const ByteRange> windows, Helpers helpers, const FetchWindow& fetch);

/// `fetch_windows` on a thread of its own. In a forked child nothing more is fetched and nothing is waited for.
class BackgroundFetch {
 public:
  /// Fetches nothing if no thread can be had.
  BackgroundFetch(std::vector<ByteRange> windows, FetchWindow fetch);
  ~BackgroundFetch() { stopped_ = true; }

  /// Waits only for the windows that have been begun. Safe from several threads.
  void stop() noexcept;

 private:
  void run() noexcept;

  std::vector<ByteRange> windows_;
  FetchWindow fetch_;
  std::atomic<bool> stopped_{false};
  std::atomic<bool> finished_{false};
  sys::Thread thread_;  // Last, so that it is joined before the rest goes.
};

}  // namespace weightmap
