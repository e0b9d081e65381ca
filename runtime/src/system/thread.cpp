#include "runtime/src/system/thread.h"

#include <atomic>
#include <csignal>
#include <cstddef>

namespace weightmap::sys {
namespace {

// Fifty cold models opened at once should not mean eight hundred threads; no disk has use for them.
constexpr int kMostThreads = 128;
constexpr std::size_t kStackSize = std::size_t{512} << 10;

std::atomic<unsigned> generation{1};
std::atomic<int> running{0};

void enter_child() {
  ++generation;
  running = 0;
}

}  // namespace

BlockSignals::BlockSignals() noexcept {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
}

BlockSignals::~BlockSignals() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

Thread::~Thread() {
  if (exists()) ::pthread_join(handle_, nullptr);
}

bool Thread::start(std::function<void()> work) noexcept {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  ::pthread_once(&once, [] { ::pthread_atfork(nullptr, nullptr, enter_child); });
  if (++running > kMostThreads) {
    --running;
    return false;
  }
  work_ = std::move(work);

  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, kStackSize);
  const BlockSignals blocked;
  int error = ::pthread_create(&handle_, &attributes, run, this);
  // A program's thread-local variables come out of the stack, and may not fit.
  if (error != 0) error = ::pthread_create(&handle_, nullptr, run, this);
  ::pthread_attr_destroy(&attributes);

  if (error != 0) {
    --running;
    return false;
  }
  process_ = generation;
  return true;
}

bool Thread::exists() const noexcept { return process_ == generation; }

void* Thread::run(void* self) {
  static_cast<Thread*>(self)->work_();
  --running;
  return nullptr;
}

}  // namespace weightmap::sys
