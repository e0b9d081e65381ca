#include "runtime/src/system/cpus.h"

#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::test {
namespace {

TEST_CASE("the CPU quota is the tightest on the way up the control groups") {
  const ScratchFolder root;
  std::filesystem::create_directories(root / "a/b");
  write_file(root / "a/b/cpu.max", "max 100000\n");
  CHECK(sys::cpu_quota(root.path(), "0::/a/b\n") == 0);
  write_file(root / "cpu.max", "800000 100000\n");
  write_file(root / "a/cpu.max", "250000 100000\n");
  CHECK(sys::cpu_quota(root.path(), "0::/a/b\n") == 3);
  CHECK(sys::cpu_quota(root.path(), "0::/\n") == 8);
}

TEST_CASE("nested control groups of version 1 count too, from the host or from a container") {
  const ScratchFolder root;
  const std::filesystem::path mount = root / GENERATE("cpu", "cpu,cpuacct");
  const auto set_quota = [&](const std::string& group, const std::string& quota) {
    std::filesystem::create_directories(mount / group);
    write_file(mount / group / "cpu.cfs_quota_us", quota + "\n");
    write_file(mount / group / "cpu.cfs_period_us", "100000\n");
  };
  set_quota(".", "800000");
  set_quota("job", "150000");
  set_quota("job/step", "-1");
  const auto quota_in = [&](const std::string& group) {
    return sys::cpu_quota(root.path(), "5:cpuset:/job\n4:cpu,cpuacct:" + group + "\n0::/\n");
  };
  CHECK(quota_in("/job/step") == 2);
  CHECK(quota_in("/docker/1234/job/step") == 2);
  CHECK(quota_in("/docker/1234") == 8);
  CHECK(quota_in("/") == 8);
}

}  // namespace
}  // namespace weightmap::test
