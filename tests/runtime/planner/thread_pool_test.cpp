#include "runtime/src/planner/thread_pool.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>
#include <vector>

#include "runtime/src/system/cpus.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

TEST_CASE("the pool runs every task once, whether its workers are awake or asleep") {
  std::vector<int> runs(7);
  for (int round = 0; round < 3000; ++round) {
    if (round % 300 == 0) usleep(1000);
    executor::run_tasks(
        4, 7,
        [](const void* closure, kernels::Index task) { ++const_cast<int*>(static_cast<const int*>(closure))[task]; },
        runs.data());
  }
  CHECK(runs == std::vector<int>(7, 3000));
}

TEST_CASE("workers block the program's signals, but not faults") {
  if (sys::usable_cpus() < 2) return;
  std::atomic<int> arrived = 0;
  std::array<sigset_t, 2> masks{};
  const auto caller = std::this_thread::get_id();
  const auto task = [&] {
    pthread_sigmask(SIG_BLOCK, nullptr, &masks[std::this_thread::get_id() == caller ? 0 : 1]);
    for (++arrived; arrived < 2;) std::this_thread::yield();  // So that a worker has to take the other task.
  };
  executor::run_tasks(
      2, 2, [](const void* closure, kernels::Index) { (*static_cast<decltype(&task)>(closure))(); }, &task);
  CHECK(sigismember(&masks[0], SIGTERM) == 0);
  CHECK(sigismember(&masks[1], SIGTERM) == 1);
  CHECK(sigismember(&masks[1], SIGUSR1) == 1);
  CHECK(sigismember(&masks[1], SIGBUS) == 0);
}

}  // namespace
}  // namespace weightmap::test
