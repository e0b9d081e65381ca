#pragma once

#include <string>

namespace weightmap::sys {

/// How many CPUs the process may use, by its affinity and its control groups' quotas. At least 1.
unsigned usable_cpus();

/// The tightest CPU quota, rounded up, of a process's control groups and their parents, or 0. `groups` is the text of
/// /proc/PID/cgroup, and `root` is where the groups are mounted.
unsigned cpu_quota(const std::string& root, const std::string& groups);

/// While it lives, this thread takes subnormal floats for zero, as TensorFlow does. Trained weights can be full
/// of them, and on many x86 CPUs each costs a hundred cycles.
class FlushSubnormals {
 public:
#if defined(__x86_64__)
  FlushSubnormals() { __builtin_ia32_ldmxcsr(saved_ | kFlushResultsAndOperands); }
  ~FlushSubnormals() { __builtin_ia32_ldmxcsr(saved_); }
#else
  FlushSubnormals() {}
#endif
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

#if defined(__x86_64__)
 private:
  static constexpr unsigned kFlushResultsAndOperands = 0x8040;
  unsigned saved_ = __builtin_ia32_stmxcsr();
#endif
};

}  // namespace weightmap::sys
