#pragma once

#include <mutex>

namespace weightmap {

using Lock = std::unique_lock<std::mutex>;

/// Runs `work` with the lock released; all that may wait for the disk goes through here.
template <typename Work>
auto unlocked(Lock& lock, const Work& work) {
  struct Relock {
    Lock& released;
    ~Relock() { released.lock(); }
  };
  lock.unlock();
  const Relock relock{lock};
  return work();
}

/// Runs `work` when its scope ends.
template <typename Work>
struct OnExit {
  Work work;
  ~OnExit() { work(); }
};
template <typename Work>
OnExit(Work) -> OnExit<Work>;

}  // namespace weightmap
