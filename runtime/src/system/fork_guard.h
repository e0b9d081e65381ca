#pragma once

#include <functional>
#include <mutex>

namespace weightmap::sys {

/// Makes what `mutex` guards usable in a forked child. A fork waits for the mutex, so the child never inherits it
/// locked. `recover` then runs in the child, with the mutex held, to undo what the other threads left half done: they
/// do not exist there. It must not throw.
///
/// The mutex must outlive the guard, and no guard may be made or destroyed while any guarded mutex is held.
class ForkGuard {
 public:
  ForkGuard(std::mutex& mutex, std::function<void()> recover);
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

 private:
  static void lock_all() noexcept;
  static void unlock_all() noexcept;
  static void recover_all() noexcept;

  std::mutex& mutex_;
  std::function<void()> recover_;
  ForkGuard* next_ = nullptr;
};

}  // namespace weightmap::sys
