#include "tools/cli/common/isolation.h"

#include <csignal>
#include <thread>

#include "runtime/src/base/message.h"
#include "tests/support/catch.h"

namespace weightmap::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("an isolated job's result, error, crash and hang all come back") {
  CHECK(cli::run_isolated("m.h5", [] { return std::string(200'000, 'x'); }).size() == 200'000);
  CHECK_THROWS_WITH(cli::run_isolated("m.h5", []() -> std::string { fail(ErrorCode::io, "thrown"); }), "thrown");
  CHECK_THROWS_WITH(cli::run_isolated("m.h5", [] { return std::to_string(std::raise(SIGSEGV)); }),
                    mentions("m.h5: its reader crashed"));
  const auto spin = [](bool beating) {
    return [beating] {
      std::this_thread::sleep_for(150ms);
      for (const auto start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 3;) {
        if (beating) cli::heartbeat();
      }
      return std::string("done");
    };
  };
  CHECK(cli::run_isolated("m.h5", spin(true), 100ms) == "done");
  CHECK_THROWS_WITH(cli::run_isolated("m.h5", spin(false), 100ms), mentions("made no progress"));
}

}  // namespace
}  // namespace weightmap::test
