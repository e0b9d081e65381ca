// libhdf5 allocates what a damaged size in a file asks for, and offers no way to limit that. So the process's address
// space is limited while it reads.
#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <optional>

namespace weightmap::converter::hdf5 {

/// Turns the caps on. They bind every thread, so this is for a program that does nothing but read sources.
void enable_memory_caps();

/// While it lives, the process may grow by `allowance` bytes and a fixed amount for libhdf5's caches. It does nothing
/// unless enabled, outside Linux, or under a sanitizer, whose allocator aborts when it cannot map memory.
class MemoryCap {
 public:
  explicit MemoryCap(std::uint64_t allowance);
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap();

 private:
  std::optional<rlimit> previous_;
};

}  // namespace weightmap::converter::hdf5
