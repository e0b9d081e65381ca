// Threads and memory.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <random>

#include "runtime/src/planner/scratch_layout.h"
#include "runtime/src/planner/thread_pool.h"
#include "runtime/src/system/cpus.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"
#include "tests/support/graph_builder.h"

// Sanitizers bring their own operator new.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define WEIGHTMAP_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define WEIGHTMAP_SANITIZED
#endif
#endif

#ifndef WEIGHTMAP_SANITIZED
static std::atomic<std::size_t> allocations = 0;

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  void* block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
#endif

namespace weightmap::test {
namespace {

const Lengths kShape = {2, 24, 24, 40};

// Large enough for every step to be spread over threads.
Model threaded_model() {
  GraphBuilder graph;
  const int image = graph.unary(schema::UnaryFunction::tanh, graph.conv(graph.input(kShape), {3, 3, 40, 48}));
  const int rows = graph.add(schema::ReshapeT{.shape = {{1, 0, 0}, {24, -1, 0}, {-1, -1, 0}}}, {image});
  graph.output(
      graph.lstm(graph.dense(rows, 24 * 48, 200), 200, 16, [](schema::RecurrentT& lstm) { lstm.stateful = true; }));
  return graph.model();
}

std::vector<float> predict(const Model& model, unsigned threads) {
  return values_of(Predictor(model, {.threads = threads}).run({{noise(kShape, 0.1F), kShape}})[0]);
}

TEST_CASE("predictors on many threads share the pool and agree with one thread") {
  const Model model = threaded_model();
  const std::vector<float> expected = predict(model, 1);
  std::vector<std::future<std::vector<float>>> results;
  results.reserve(8);
  for (unsigned i = 0; i < 8; ++i) results.push_back(std::async(std::launch::async, predict, model, i % 4));
  for (auto& result : results) CHECK(relative_error(result.get(), expected) < 1e-5);
}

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

#ifndef WEIGHTMAP_SANITIZED
TEST_CASE("a forked child predicts with a pool of its own") {
  const Model model = threaded_model();
  const std::vector<float> expected = predict(model, 2);
  const pid_t child = fork();
  if (child == 0) _exit(predict(model, 2) == expected ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("a repeated run allocates nothing") {
  Predictor predictor(threaded_model());
  const std::vector<double> x(noise(kShape).size(), 0.5);
  const std::size_t at_start = allocations;
  Outputs outputs = predictor.run({{x, kShape}});
  outputs = predictor.run({{x, kShape}});
  const std::size_t when_warm = allocations;
  for (int i = 0; i < 3; ++i) outputs = predictor.run({{x, kShape}});
  const std::size_t at_end = allocations;
  CHECK(when_warm > at_start);
  CHECK(at_end == when_warm);
}
#endif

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

TEST_CASE("the CPU quota is the tightest on the way up the control groups") {
  const ScratchFolder root;
  std::filesystem::create_directories(root / "a/b");
  write_file(root / "a/b/cpu.max", "max 100000\n");
  CHECK(sys::cpu_quota(root.path(), "/a/b") == 0);
  write_file(root / "cpu.max", "800000 100000\n");
  write_file(root / "a/cpu.max", "250000 100000\n");
  CHECK(sys::cpu_quota(root.path(), "/a/b") == 3);
  CHECK(sys::cpu_quota(root.path(), "/") == 8);
}

}  // namespace
}  // namespace weightmap::test
