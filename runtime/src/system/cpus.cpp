#include "runtime/src/system/cpus.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::sys {
namespace {

// Empty if it cannot be read.
std::string read_short_file(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  std::array<char, 4096> text;
  const ssize_t size = read(descriptor, text.data(), text.size());
  close(descriptor);
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

// From "<quota> <period>", where no limit is written as "max" or -1.
unsigned parse_quota(const std::string& text) {
  char* rest = nullptr;
  const long long quota = std::strtoll(text.c_str(), &rest, 10);
  const long long period = std::strtoll(rest, nullptr, 10);
  return quota > 0 && period > 0 ? static_cast<unsigned>(divide_up(quota, period)) : 0;
}

unsigned tighter(unsigned a, unsigned b) { return a == 0 || b == 0 ? a + b : std::min(a, b); }

enum class CgroupVersion { v1, v2 };

unsigned quota_up_the_tree(const std::string& mount, std::string group, CgroupVersion version) {
  if (group == "/") group.clear();
  for (unsigned quota = 0;; group.resize(group.rfind('/'))) {
    const std::string folder = mount + group;
    const std::string text = version == CgroupVersion::v2 ? read_short_file(folder + "/cpu.max")
                                                          : read_short_file(folder + "/cpu.cfs_quota_us") +
                                                                read_short_file(folder + "/cpu.cfs_period_us");
    quota = tighter(quota, parse_quota(text));
    if (group.find('/') == std::string::npos) return quota;
  }
}

// A container may have its own group mounted as the root, while /proc gives the host's path. What is left of the path
// below the mount is then its longest ending that exists there.
std::string path_below_mount(const std::string& mount, std::string group) {
  while (!group.empty() && access((mount + group).c_str(), F_OK) != 0) group.erase(0, group.find('/', 1));
  return group;
}

unsigned count_cpus() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return tighter(CPU_COUNT(&allowed), cpu_quota("/sys/fs/cgroup", read_short_file("/proc/self/cgroup")));
  }
#endif
  return static_cast<unsigned>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

}  // namespace

unsigned cpu_quota(const std::string& root, const std::string& groups) {
  unsigned quota = 0;
  // Each line is "number:controllers:path", with no controllers in version 2.
  for (std::size_t start = 0, end = 0; (end = groups.find('\n', start)) != std::string::npos; start = end + 1) {
    const std::size_t first = groups.find(':', start);
    const std::size_t second = groups.find(':', first + 1);
    if (first >= end || second >= end) continue;
    const std::string controllers = groups.substr(first + 1, second - first - 1);
    const std::string group = groups.substr(second + 1, end - second - 1);
    if (controllers.empty()) {
      quota = tighter(quota, quota_up_the_tree(root, path_below_mount(root, group), CgroupVersion::v2));
    } else if (concat(',', controllers, ',').find(",cpu,") != std::string::npos) {
      // The mount is named after its controllers, and usually has a link called "cpu".
      for (const std::string& mount : {concat(root, "/cpu"), concat(root, '/', controllers)}) {
        quota = tighter(quota, quota_up_the_tree(mount, path_below_mount(mount, group), CgroupVersion::v1));
      }
    }
  }
  return quota;
}

unsigned usable_cpus() {
  // Not a guarded static: a fork during its initialisation would leave the child waiting forever.
  static std::atomic<unsigned> count = 0;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  // A forked worker often goes on to pin itself.
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { count = 0; }); });
  if (count == 0) count = count_cpus();
  return count;
}

}  // namespace weightmap::sys
