#include "tools/cli/weightmap/bench/plain_mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>
#include <vector>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/system/file.h"

namespace weightmap::cli {
namespace {

#if defined(__linux__)
using ResidencyFlag = unsigned char;
constexpr int kPopulate = MAP_POPULATE;
#else
using ResidencyFlag = char;
constexpr int kPopulate = 0;
#endif

}  // namespace

PlainMapping::PlainMapping(const std::string& path, Fill fill) : descriptor_(sys::open_for_reading(path)) {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE | (fill == Fill::at_once ? kPopulate : 0), descriptor_, 0);
  if (start == MAP_FAILED) {
    const int error = errno;
    ::close(descriptor_);
    fail_system(error, path, "map");
  }
  bytes_ = {static_cast<std::byte*>(start), size};
}

PlainMapping::~PlainMapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
  ::close(descriptor_);
}

bool PlainMapping::nothing_cached() const {
  if (bytes_.empty()) return true;
  std::vector<ResidencyFlag> flags(divide_up(bytes_.size(), static_cast<std::size_t>(::sysconf(_SC_PAGESIZE))));
  return ::mincore(bytes_.data(), bytes_.size(), flags.data()) == 0 &&
         std::none_of(flags.begin(), flags.end(), [](ResidencyFlag flag) { return (flag & 1) != 0; });
}

void PlainMapping::drop_cached() const {
  ::fsync(descriptor_);
#if defined(POSIX_FADV_DONTNEED)
  ::posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
#else
  ::msync(bytes_.data(), bytes_.size(), MS_INVALIDATE);
#endif
}

bool make_cold(const std::string& path) {
  const PlainMapping file(path, PlainMapping::Fill::on_touch);
  // Pages that are still being read ahead cannot be dropped, and do not yet count as resident either.
  constexpr int kAttempts = 5;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    file.drop_cached();
    std::this_thread::sleep_for(std::chrono::milliseconds(1 << attempt));
    if (file.nothing_cached()) return true;
  }
  return false;
}

}  // namespace weightmap::cli
