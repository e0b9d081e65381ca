// On a network file system, `stat` can wait for seconds. The pool must go on serving meanwhile.
#include <fcntl.h>
#include <sys/stat.h>
#include <weightmap/pool.h>

#include <chrono>
#include <functional>
#include <future>
#include <vector>

#include "tests/support/catch.h"
#include "tests/support/dense_model.h"
#include "tests/support/files.h"

// Before release 2.33, glibc has no such symbol to stand in for.
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233

static thread_local const std::function<void()>* during_stat = nullptr;

extern "C" int stat(const char* path, struct stat* status) noexcept {
  if (during_stat != nullptr) (*during_stat)();
  return fstatat(AT_FDCWD, path, status, 0);
}

namespace weightmap::test {
namespace {

TEST_CASE("while one request waits for a file's status, another model is served") {
  const ScratchFolder folder;
  for (const char* name : {"slow.wmap", "other.wmap"}) write_file(folder / name, dense_model(1, 16));
  ModelPool pool(folder.path());
  pool.pin("other");

  std::vector<std::future<Model>> requests;
  bool served = true;
  const std::function<void()> request_other = [&] {
    requests.push_back(std::async(std::launch::async, [&] { return pool.acquire("other"); }));
    // The limit only turns a deadlock into a failure.
    served = served && requests.back().wait_for(std::chrono::seconds(30)) == std::future_status::ready;
  };
  const auto request_slow = [&](std::string_view situation) {
    requests.clear();
    during_stat = &request_other;
    bool found = true;
    try {
      static_cast<void>(pool.acquire("slow"));
    } catch (const Error&) {
      found = false;
    }
    during_stat = nullptr;
    CAPTURE(situation);
    CHECK(!requests.empty());
    CHECK(served);
    CHECK(found == (situation != "removed"));
  };
  request_slow("new");
  request_slow("open");
  write_file(folder / "next", dense_model(2, 16));
  std::filesystem::rename(folder / "next", folder / "slow.wmap");
  request_slow("replaced");
  write_file(folder / "slow.wmap", dense_model(3, 32));
  request_slow("overwritten");
  std::filesystem::remove(folder / "slow.wmap");
  request_slow("removed");
}

}  // namespace
}  // namespace weightmap::test

#endif
