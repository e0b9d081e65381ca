#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <cerrno>

#include "runtime/src/system/page_cache.h"

namespace weightmap::sys {
namespace {

constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ of Linux 5.14, which older C libraries do not name.

int give_advice(Pages pages, int advice) {
  return ::madvise(const_cast<std::byte*>(pages.data()), pages.size(), advice) == 0 ? 0 : errno;
}

}  // namespace

void advise(Pages pages, Reading reading) noexcept {
  give_advice(pages, reading == Reading::scattered ? MADV_RANDOM : MADV_NORMAL);
  give_advice(pages, reading == Reading::scattered ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}

int populate(Pages pages) noexcept {
  int error = EINTR;
  while (error == EINTR) error = give_advice(pages, kPopulateRead);
  // An older kernel, or a sandbox that filters the call.
  if (error == EINVAL || error == ENOSYS || error == EPERM) return touch_pages(pages);
  return error;
}

int reserve_lock(Pages pages) noexcept {
  const bool refused = ::mlock2(pages.data(), pages.size(), MLOCK_ONFAULT) != 0 && (errno == ENOMEM || errno == EPERM);
  return refused ? errno : 0;
}

// MADV_PAGEOUT would need no descriptor, but often does nothing.
void evict(Pages pages, const File* file, std::uint64_t offset) noexcept {
  give_advice(pages, MADV_DONTNEED);
  if (file == nullptr) return;
  ::posix_fadvise(file->descriptor(), static_cast<off_t>(offset), static_cast<off_t>(pages.size()),
                  POSIX_FADV_DONTNEED);
}

bool query_residency(Pages pages, std::span<unsigned char> flags) noexcept {
  return ::mincore(const_cast<std::byte*>(pages.data()), pages.size(), flags.data()) == 0;
}

// Asks about a page well past the end of the file, which cannot be resident. That needs neither the path, which may
// name another file by now, nor a copy of the kernel's rules on ownership.
bool residency_is_visible(Pages mapping, const std::string& /*path*/) noexcept {
  constexpr std::size_t kPastAnyFolio = std::size_t{32} << 20;
  const std::size_t last_page = (mapping.size() - 1) / page_size() * page_size();
  const std::size_t size = kPastAnyFolio + page_size();
  // An old size of 0 makes a second mapping of the same file.
  void* second = ::mremap(const_cast<std::byte*>(&mapping[last_page]), 0, size, MREMAP_MAYMOVE);
  if (second == MAP_FAILED) return false;
  unsigned char flag = 1;
  const bool answered = ::mincore(static_cast<std::byte*>(second) + kPastAnyFolio, page_size(), &flag) == 0;
  ::munmap(second, size);
  return answered && (flag & 1) == 0;
}

bool reads_without_waiting(const File& file, std::uint64_t offset) noexcept {
  std::byte byte{};
  const iovec part{&byte, 1};
  return ::preadv2(file.descriptor(), &part, 1, static_cast<off_t>(offset), RWF_NOWAIT) == 1;
}

}  // namespace weightmap::sys
