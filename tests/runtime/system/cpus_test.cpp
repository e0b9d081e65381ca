#include "runtime/src/system/cpus.h"

#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::test {
namespace {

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
