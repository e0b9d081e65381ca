#include "runtime/src/planner/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <new>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/src/system/cpus.h"

namespace weightmap::executor {
namespace {

using kernels::Index;

// Waking a thread takes tens of microseconds, as long as many whole operations. So a worker stays awake across
// the gaps within a run and between back-to-back runs, and no longer.
constexpr std::chrono::microseconds kStayAwake{200};

struct alignas(64) Workspace {
  float values[kernels::kWorkspaceSize];
};

thread_local std::unique_ptr<Workspace> workspace;

// Not make_unique: zeroing would fault in pages that a small model never uses.
std::unique_ptr<Workspace> new_workspace() { return std::unique_ptr<Workspace>(new Workspace); }

// Spins politely, giving the CPU away now and then in case the awaited thread needs it.
class Spinner {
 public:
  /// Returns whether this turn was a slow one.
  bool wait() {
    if (++turns_ % 64 == 0) {
      std::this_thread::yield();
      return true;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    return false;
  }

 private:
  unsigned turns_ = 0;
};

class ThreadPool {
 public:
  bool try_run(unsigned threads, Index count, Task task, const void* closure) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    threads = static_cast<unsigned>(std::min<Index>(threads, count));
    threads = std::min(threads, start_workers(threads - 1) + 1);
    job_ = {task, closure, threads};
    for (unsigned seat = 0; seat < threads; ++seat) {
      seats_[seat].next.store(count * seat / threads, std::memory_order_relaxed);
      seats_[seat].end = count * (seat + 1) / threads;
    }
    const std::uint64_t number = ++jobs_;
    open_job_.store(number);
    for (unsigned seat = 1; seat < threads; ++seat) wake(seats_[seat], number);
    work(0);
    // Every task is taken. A worker that is late stays out, so we never wait for one to wake up.
    open_job_.store(0);
    for (Spinner spinner; inside_.load() != 0;) spinner.wait();
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  struct alignas(128) Seat {
    std::atomic<Index> next = 0;
    Index end = 0;
    std::atomic<std::uint64_t> invited = 0;
    std::atomic<bool> asleep = false;
    std::mutex mutex;
    std::condition_variable bell;
  };

  struct Job {
    Task task = nullptr;
    const void* closure = nullptr;
    unsigned threads = 0;
  };

  // Returns how many there are, which is fewer than wanted if the system refuses more.
  unsigned start_workers(unsigned wanted) {
    try {
      for (; workers_ < std::min<std::size_t>(wanted, seats_.size() - 1); ++workers_) {
        std::thread([this, seat = workers_ + 1, space = new_workspace()]() mutable {
          workspace = std::move(space);
          serve(seat);
        }).detach();
      }
    } catch (const std::system_error&) {
      return workers_;
    } catch (const std::bad_alloc&) {
      return workers_;
    }
    return workers_;
  }

  static void wake(Seat& seat, std::uint64_t number) {
    seat.invited.store(number);
    if (!seat.asleep.exchange(false)) return;
    { const std::lock_guard lock(seat.mutex); }
    seat.bell.notify_one();
  }

  static std::uint64_t await_invitation(Seat& seat, std::uint64_t last) {
    const auto bedtime = std::chrono::steady_clock::now() + kStayAwake;
    for (Spinner spinner; seat.invited.load() == last;) {
      if (!spinner.wait() || std::chrono::steady_clock::now() < bedtime) continue;
      std::unique_lock lock(seat.mutex);
      seat.asleep.store(true);
      if (seat.invited.load() == last) seat.bell.wait(lock);
      seat.asleep.store(false);
    }
    return seat.invited.load();
  }

  [[noreturn]] void serve(unsigned seat) {
    for (std::uint64_t number = 0;;) {
      number = await_invitation(seats_[seat], number);
      inside_.fetch_add(1);
      if (open_job_.load() == number) work(seat);
      inside_.fetch_sub(1);
    }
  }

  // A thread starts on its own share, whose data it probably wrote in the operation before, and then helps out.
  void work(unsigned own_seat) {
    const Job job = job_;
    const sys::FlushSubnormals flush;
    for (unsigned turn = 0; turn < job.threads; ++turn) {
      Seat& seat = seats_[(own_seat + turn) % job.threads];
      while (seat.next.load(std::memory_order_relaxed) < seat.end) {
        const Index task = seat.next.fetch_add(1, std::memory_order_relaxed);
        if (task < seat.end) job.task(job.closure, task);
      }
    }
  }

  std::vector<Seat> seats_ = std::vector<Seat>(sys::usable_cpus());
  std::atomic<bool> busy_ = false;
  unsigned workers_ = 0;
  std::uint64_t jobs_ = 0;
  alignas(128) Job job_;
  std::atomic<std::uint64_t> open_job_ = 0;
  std::atomic<unsigned> inside_ = 0;
};

// Never destroyed: workers sleep until the process ends.
std::atomic<ThreadPool*> current_pool = nullptr;

ThreadPool& pool() {
  ThreadPool* existing = current_pool.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  // A forked child has none of the workers, and perhaps their locks, so it starts a pool of its own.
  pthread_atfork(nullptr, nullptr, [] { current_pool.store(nullptr); });
  auto created = std::make_unique<ThreadPool>();
  return current_pool.compare_exchange_strong(existing, created.get()) ? *created.release() : *existing;
}

}  // namespace

void run_tasks(unsigned threads, Index count, Task task, const void* closure) {
  if (threads > 1 && count > 1 && pool().try_run(threads, count, task, closure)) return;
  for (Index i = 0; i < count; ++i) task(closure, i);
}

float* thread_workspace() {
  if (!workspace) workspace = new_workspace();
  return workspace->values;
}

}  // namespace weightmap::executor
