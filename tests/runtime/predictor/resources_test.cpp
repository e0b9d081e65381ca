// Threads and memory.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"
#include "tests/support/sanitizers.h"

// Sanitizers bring their own operator new.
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

TEST_CASE("streams that take turns on a predictor allocate nothing") {
  GraphBuilder graph;
  graph.output(graph.lstm(graph.causal_conv(graph.input({-1, -1, 2}), {3, 2, 4}, 4), 4, 4));
  Predictor predictor(graph.model(), {.streaming = true});
  const std::vector<float> x = noise({6});
  std::vector<PredictorState> streams(3);
  const auto serve = [&](int rounds) {
    for (int turn = 0; turn < 3 * rounds; ++turn) {
      const std::int64_t steps = 1 + turn % 2 * 2;
      predictor.put_state(std::move(streams[turn % 3]));
      predictor.run({{std::span(x).first(2 * steps), {1, steps, 2}}});
      streams[turn % 3] = predictor.take_state();
    }
  };
  serve(3);
  const std::size_t when_warm = allocations;
  serve(4);
  const std::size_t at_end = allocations;
  CHECK(at_end == when_warm);
}
#endif

}  // namespace
}  // namespace weightmap::test
