// A run leaves its caller's floating-point environment alone, ignores its locale, and ends when the caller says so.
#include <weightmap/graph.h>

#include <cfenv>
#include <chrono>
#include <locale>
#include <optional>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/errors.h"
#include "tests/support/float_environment.h"
#include "tests/support/graph_builder.h"

namespace weightmap::test {
namespace {

TEST_CASE("the caller's rounding mode and traps reach no part of a run, and come back as they were") {
  GraphBuilder graph;
  const int y = graph.dense(graph.input({-1, 200}), 200, 200);
  graph.output(y);
  graph.output(graph.unary(schema::UnaryFunction::log, y));  // Invalid for half the values.
  const Model model = graph.model();
  const Lengths shape = {400, 200};
  std::vector<double> x;
  for (const float value : noise(shape)) x.push_back(value / 3.0);
  x[0] = 1e-300;
  x.back() = 1e300;
  const unsigned threads = GENERATE(2, 1);

  std::optional<Outputs> found;
  bool in_callback = false, after_run = false, after_failure = false;
  {
    const OddFloats odd;
    const auto should_stop = [&] { return !(in_callback = odd.in_force()); };
    static_cast<void>(describe_graph(model));
    Predictor predictor(model, {.threads = threads, .batch_size = 200, .profile = true, .should_stop = should_stop});
    found = predictor.run({{x, shape}});
    after_run = odd.in_force();
    try {
      predictor.run({{x, {200, 400}}});
    } catch (const Error&) {
      after_failure = odd.in_force();
    }
  }
  CHECK((in_callback && after_run && after_failure));

  Predictor plain(model, {.threads = threads, .batch_size = 200});
  std::feclearexcept(FE_ALL_EXCEPT);
  const Outputs expected = plain.run({{x, shape}});
  CHECK(std::fetestexcept(FE_ALL_EXCEPT) == 0);
  for (const std::size_t i : {0, 1}) CHECK(std::ranges::equal((*found)[i].bytes(), expected[i].bytes()));
}

TEST_CASE("numbers in a message do not follow the program's locale") {
  struct German : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] char do_thousands_sep() const override { return '.'; }
    [[nodiscard]] std::string do_grouping() const override { return "\3"; }
  };
  GraphBuilder graph;
  graph.output(graph.input({-1}, DType::u16), DType::i32);
  Predictor predictor(graph.model());
  const std::locale before = std::locale::global(std::locale(std::locale(), new German));
  CHECK_THROWS_WITH(predictor.run({{std::vector{1234.5}, {1}}}), mentions("0 to 65535, found 1234.5"));
  std::locale::global(before);
}

TEST_CASE("a run stops within a long sequence, and leaves the state as it was") {
  GraphBuilder graph;
  graph.output(graph.lstm(graph.input({-1, -1, 2}), 2, 64));
  const Model model = graph.model();
  bool stop = false;
  Predictor stopped(model, {.streaming = true, .should_stop = [&] { return stop; }});
  Predictor undisturbed(model, {.streaming = true});
  const auto feed = [](Predictor& predictor, std::int64_t steps) {
    return values_of(predictor.run({{noise({steps, 2}), {1, steps, 2}}})[0]);
  };
  CHECK(feed(stopped, 3) == feed(undisturbed, 3));
  stop = true;
  check_fails([&] { return feed(stopped, 50'000); }, ErrorCode::cancelled, "<buffer>: the prediction was stopped");
  CHECK(feed(stopped, 3) == feed(undisturbed, 3));  // Too short to ask.

  // The first question outlasts the deadline, which the second then finds passed.
  const std::vector<float> long_input = noise({50'000, 2});
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  const auto dawdle = [&] {
    std::this_thread::sleep_until(deadline);
    return false;
  };
  check_fails(
      [&] {
        return stopped.run({{long_input, {1, 50'000, 2}}}, {.deadline = deadline, .should_stop = dawdle});
      },
      ErrorCode::deadline_exceeded, "<buffer>: the prediction passed its deadline");
  CHECK(feed(stopped, 3) == feed(undisturbed, 3));
}

TEST_CASE("a run of one example stops between its operations") {
  GraphBuilder graph;
  const Lengths shape = {1, 512, 256};
  int x = graph.input(shape);
  const int kernel = graph.weights({256, 256}, 0.1F);
  for (int layer = 0; layer < 20; ++layer) x = graph.add(schema::DenseT{}, {x, kernel, -1});
  graph.output(x);
  Predictor predictor(graph.model(), {.should_stop = [] { return true; }});
  check_fails([&] { return predictor.run({{noise(shape), shape}}); }, ErrorCode::cancelled, "stopped");
}

}  // namespace
}  // namespace weightmap::test
