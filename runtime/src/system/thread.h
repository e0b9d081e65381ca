#pragma once

#include <pthread.h>

#include <functional>

namespace weightmap::sys {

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
