#include "runtime/src/system/fork_guard.h"

#include <pthread.h>

#include <utility>

namespace weightmap::sys {
namespace {

// A linked list needs no destructor, so a guard may outlive this file's statics.
constinit std::mutex guards_mutex;
ForkGuard* first_guard = nullptr;

}  // namespace

ForkGuard::ForkGuard(std::mutex& mutex, std::function<void()> recover) : mutex_(mutex), recover_(std::move(recover)) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, [] { ::pthread_atfork(lock_all, unlock_all, recover_all); });
  const std::lock_guard lock(guards_mutex);
  next_ = std::exchange(first_guard, this);
}

ForkGuard::~ForkGuard() {
  const std::lock_guard lock(guards_mutex);
  ForkGuard** link = &first_guard;
  while (*link != this) link = &(*link)->next_;
  *link = next_;
}

void ForkGuard::lock_all() noexcept {
  guards_mutex.lock();
  for (ForkGuard* guard = first_guard; guard != nullptr; guard = guard->next_) guard->mutex_.lock();
}

void ForkGuard::unlock_all() noexcept {
  for (ForkGuard* guard = first_guard; guard != nullptr; guard = guard->next_) guard->mutex_.unlock();
  guards_mutex.unlock();
}

void ForkGuard::recover_all() noexcept {
  for (ForkGuard* guard = first_guard; guard != nullptr; guard = guard->next_) guard->recover_();
  unlock_all();
}

}  // namespace weightmap::sys
