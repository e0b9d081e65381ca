#include "runtime/src/planner/thread_pool.h"

#include <unistd.h>

#include <vector>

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

}  // namespace
}  // namespace weightmap::test
