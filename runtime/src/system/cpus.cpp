#include "runtime/src/system/cpus.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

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

unsigned count_cpus() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    const std::string groups = '\n' + read_short_file("/proc/self/cgroup");
    unsigned quota = 0;
    if (const std::size_t line = groups.find("\n0::"); line != std::string::npos) {
      quota = cpu_quota("/sys/fs/cgroup", groups.substr(line + 4, groups.find('\n', line + 1) - line - 4));
    }
    if (quota == 0) {  // Version 1, as a container sees it.
      quota = parse_quota(read_short_file("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") +
                          read_short_file("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
    }
    return tighter(CPU_COUNT(&allowed), quota);
  }
#endif
  return static_cast<unsigned>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

}  // namespace

unsigned cpu_quota(const std::string& root, std::string group) {
  if (group == "/") group.clear();
  for (unsigned quota = 0;; group.resize(group.rfind('/'))) {
    quota = tighter(quota, parse_quota(read_short_file(root + group + "/cpu.max")));
    if (group.find('/') == std::string::npos) return quota;
  }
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
