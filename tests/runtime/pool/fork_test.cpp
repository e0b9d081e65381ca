#include <sys/wait.h>
#include <unistd.h>
#include <weightmap/pool.h>

#include <atomic>
#include <future>

#include "tests/support/catch.h"
#include "tests/support/dense_model.h"
#include "tests/support/files.h"
#include "tests/support/lease.h"

namespace weightmap::test {
namespace {

// The child's exit status is 0 if `check` holds. One that hangs is ended by an alarm.
template <typename Check>
pid_t fork_to_check(const Check& check) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(30);
  try {
    _exit(check() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

int status_of_child(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE("a child that is forked while another thread holds the pool's lock can use the pool") {
  const ScratchFolder folder;
  write_file(folder / "m.wmap", dense_model(1, 16));
  ModelPool pool(folder.path(), {.paging = Paging::lazy});
  std::atomic<bool> started = false;
  std::atomic<bool> done = false;
  std::thread other([&] {
    for (started = true; !done;) static_cast<void>(pool.stats());
  });
  while (!started) std::this_thread::yield();
  int status = 0;
  for (int round = 0; round < 40 && status == 0; ++round) {
    status = status_of_child(fork_to_check([&] { return pool.acquire("m").find("bias").has_value(); }));
  }
  done = true;
  other.join();
  CHECK(status == 0);
}

#ifdef F_SETLEASE
TEST_CASE("a child that is forked while another thread opens a model opens it itself") {
  const ScratchFolder folder;
  write_file(folder / "m.wmap", dense_model(1, 16));
  ModelPool pool(folder.path(), {.paging = Paging::lazy});
  if (GENERATE(false, true)) static_cast<void>(pool.acquire("m"));  // Then the new file is a replacement.
  write_file(folder / "new", dense_model(2, 16));
  std::filesystem::rename(folder / "new", folder / "m.wmap");
  const Lease lease(folder / "m.wmap");
  if (!lease.granted()) return;

  const auto serves_new_model = [&] {
    const Model model = pool.acquire("m");
    return model.tensor("bias").values<float>().back() == 2 && pool.stats().charged_bytes == model.bytes().size();
  };
  auto other = std::async(std::launch::async, serves_new_model);
  lease.wait_for_reader();
  const pid_t child = fork_to_check(serves_new_model);
  lease.release();
  CHECK(other.get());
  CHECK(status_of_child(child) == 0);
}
#endif

}  // namespace
}  // namespace weightmap::test
