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
#include "runtime/src/system/standard_floats.h"
#include "runtime/src/system/thread.h"

namespace weightmap::executor {
namespace {

using kernels::Index;

// Waking a thread takes tens of microseconds, as long as many whole operations. So a worker spins through
// the gaps within a run and between back-to-back runs, and no longer.
constexpr std::chrono::microseconds kSpinTime{200};

struct alignas(64) Workspace {
  float values[kernels::kWorkspaceSize];
};

thread_local std::unique_ptr<Workspace> workspace;

// Not make_unique: zeroing would fault in pages that a small model never uses.
std::unique_ptr<Workspace> new_workspace() { return std::unique_ptr<Workspace>(new Workspace); }

// Spins, yielding the CPU now and then in case the awaited thread needs it.
class Spinner {
 public:
  /// Returns whether it yielded.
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
    for (unsigned position = 0; position < threads; ++position) {
      workers_[position].next.store(count * position / threads, std::memory_order_relaxed);
      workers_[position].end = count * (position + 1) / threads;
    }
    const std::uint64_t number = ++jobs_;
    open_job_.store(number);
    for (unsigned position = 1; position < threads; ++position) wake(workers_[position], number);
    work(0);
    // Every task is taken. Closing the job keeps out a worker that is late, so we never wait for one to wake up.
    open_job_.store(0);
    for (Spinner spinner; active_.load() != 0;) spinner.wait();
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // One thread's share of the tasks, and how to wake it. The caller of `try_run` is worker 0.
  struct alignas(128) Worker {
    std::atomic<Index> next = 0;
    Index end = 0;
    std::atomic<std::uint64_t> assigned_job = 0;
    std::atomic<bool> asleep = false;
    std::mutex mutex;
    std::condition_variable wakeup;
  };

  struct Job {
    Task task = nullptr;
    const void* closure = nullptr;
    unsigned threads = 0;
  };

  // Returns how many there are, which is fewer than wanted if the system refuses more.
  unsigned start_workers(unsigned wanted) {
    try {
      for (; started_ < std::min<std::size_t>(wanted, workers_.size() - 1); ++started_) {
        const sys::BlockSignals blocked;
        std::thread([this, position = started_ + 1, space = new_workspace()]() mutable {
          workspace = std::move(space);
          serve(position);
        }).detach();
      }
    } catch (const std::system_error&) {
      return started_;
    } catch (const std::bad_alloc&) {
      return started_;
    }
    return started_;
  }

  static void wake(Worker& worker, std::uint64_t number) {
    worker.assigned_job.store(number);
    if (!worker.asleep.exchange(false)) return;
    { const std::lock_guard lock(worker.mutex); }
    worker.wakeup.notify_one();
  }

  static std::uint64_t await_job(Worker& worker, std::uint64_t last) {
    const auto spin_deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (Spinner spinner; worker.assigned_job.load() == last;) {
      if (!spinner.wait() || std::chrono::steady_clock::now() < spin_deadline) continue;
      std::unique_lock lock(worker.mutex);
      worker.asleep.store(true);
      if (worker.assigned_job.load() == last) worker.wakeup.wait(lock);
      worker.asleep.store(false);
    }
    return worker.assigned_job.load();
  }

  [[noreturn]] void serve(unsigned position) {
    const sys::StandardFloats floats;  // A thread inherits the environment of the one that started it.
    for (std::uint64_t number = 0;;) {
      number = await_job(workers_[position], number);
      active_.fetch_add(1);
      if (open_job_.load() == number) work(position);
      active_.fetch_sub(1);
    }
  }

  // A thread starts on its own share, whose data it probably wrote in the operation before, and then steals tasks.
  void work(unsigned own) {
    const Job job = job_;
    const sys::FlushSubnormals flush;
    for (unsigned turn = 0; turn < job.threads; ++turn) {
      Worker& worker = workers_[(own + turn) % job.threads];
      while (worker.next.load(std::memory_order_relaxed) < worker.end) {
        const Index task = worker.next.fetch_add(1, std::memory_order_relaxed);
        if (task < worker.end) job.task(job.closure, task);
      }
    }
  }

  std::vector<Worker> workers_ = std::vector<Worker>(sys::usable_cpus());
  std::atomic<bool> busy_ = false;
  unsigned started_ = 0;
  std::uint64_t jobs_ = 0;
  alignas(128) Job job_;
  std::atomic<std::uint64_t> open_job_ = 0;
  std::atomic<unsigned> active_ = 0;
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
