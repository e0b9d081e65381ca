#include "converter/src/readers/hdf5/memory_cap.h"

#include <algorithm>
#include <fstream>

#include "runtime/src/system/mapping.h"

// Null unless a sanitizer has replaced the allocator.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_allocated_size(const volatile void*);

namespace weightmap::converter::hdf5 {
namespace {

constexpr std::uint64_t kFixedAllowance = std::uint64_t{128} << 20;

bool memory_caps_enabled = false;

}  // namespace

void enable_memory_caps() {
#ifdef __linux__
  memory_caps_enabled = &__sanitizer_get_allocated_size == nullptr;
#endif
}

MemoryCap::MemoryCap(std::uint64_t allowance) {
  std::uint64_t mapped_pages = 0;
  rlimit limit{};
  if (!memory_caps_enabled || !(std::ifstream("/proc/self/statm") >> mapped_pages)) return;
  if (::getrlimit(RLIMIT_AS, &limit) != 0) return;
  previous_ = limit;
  limit.rlim_cur =
      std::min<std::uint64_t>(limit.rlim_cur, mapped_pages * sys::page_size() + kFixedAllowance + allowance);
  ::setrlimit(RLIMIT_AS, &limit);
}

MemoryCap::~MemoryCap() {
  if (previous_) ::setrlimit(RLIMIT_AS, &*previous_);
}

}  // namespace weightmap::converter::hdf5
