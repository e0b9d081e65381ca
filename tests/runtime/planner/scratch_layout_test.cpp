#include "runtime/src/planner/scratch_layout.h"

#include <random>
#include <vector>

#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

TEST_CASE("buffers share scratch memory only if their lifetimes are apart") {
  std::mt19937 random(4);
  std::vector<executor::Lifetime> lifetimes;
  std::size_t total = 0;
  for (std::size_t step = 0; step < 400; ++step) {
    lifetimes.push_back({1 + random() % 5000, step, step + random() % 6});
    total += lifetimes.back().bytes;
  }
  const std::size_t size = lay_out_scratch(lifetimes);
  CHECK(size < total / 20);
  int faults = 0;
  for (const auto& a : lifetimes) {
    faults += a.offset % 64 != 0 || a.offset + a.bytes > size;
    for (const auto& b : lifetimes) {
      const bool together = &a != &b && a.first_step <= b.last_step && b.first_step <= a.last_step;
      faults += together && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
    }
  }
  CHECK(faults == 0);
}

}  // namespace
}  // namespace weightmap::test
