#pragma once

#include <pthread.h>

#include <csignal>
#include <functional>

namespace weightmap::sys {

/// Threads that are started while it lives take none of the program's signals, which the program may be awaiting with
/// `sigwait`. Faults stay unblocked, since a blocked one kills the process without running its handler.
class BlockSignals {
 public:
  BlockSignals() noexcept;
  BlockSignals(const BlockSignals&) = delete;
  BlockSignals& operator=(const BlockSignals&) = delete;
  ~BlockSignals();

 private:
  sigset_t previous_{};
};

/// A thread for waiting on the disk. Unlike `std::thread` it has a small stack, takes none of the program's
/// signals, and may be destroyed in a forked child, where it does not exist.
class Thread {
 public:
  Thread() = default;
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  /// Waits for the thread.
  ~Thread();

  /// At most once. `work` must not throw. False if the system, or the cap on such threads, allows no more.
  bool start(std::function<void()> work) noexcept;

  /// Whether it was started, and in this process.
  [[nodiscard]] bool exists() const noexcept;

 private:
  static void* run(void* self);

  std::function<void()> work_;
  pthread_t handle_{};
  unsigned process_ = 0;  // The generation of the process that started it; 0 until then.
};

}  // namespace weightmap::sys
