// POSIX, and mincore, which macOS and the BSDs have too.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/src/system/page_cache.h"

namespace weightmap::sys {
namespace {

void* address_of(Pages pages) { return const_cast<std::byte*>(pages.data()); }

// Systems disagree on whether the flags are signed.
template <typename Address, typename Flag>
bool call_mincore(int (*function)(Address, std::size_t, Flag*), Pages pages, unsigned char* flags) {
  return function(address_of(pages), pages.size(), reinterpret_cast<Flag*>(flags)) == 0;
}

}  // namespace

void advise(Pages pages, Reading reading) noexcept {
  ::posix_madvise(address_of(pages), pages.size(),
                  reading == Reading::scattered ? POSIX_MADV_RANDOM : POSIX_MADV_NORMAL);
}

int populate(Pages pages) noexcept {
  ::posix_madvise(address_of(pages), pages.size(), POSIX_MADV_WILLNEED);
  return touch_pages(pages);
}

int reserve_lock(Pages /*pages*/) noexcept { return 0; }

void evict(Pages pages, const File* file, std::uint64_t offset) noexcept {
  if (file == nullptr) return;
  // POSIX_MADV_DONTNEED may do nothing; mapping the same range afresh does empty the page tables.
  const auto start = static_cast<off_t>(offset);
  if (::mmap(address_of(pages), pages.size(), PROT_READ, MAP_SHARED | MAP_FIXED, file->descriptor(), start) ==
      MAP_FAILED) {
    return;
  }
#if defined(POSIX_FADV_DONTNEED)
  ::posix_fadvise(file->descriptor(), start, static_cast<off_t>(pages.size()), POSIX_FADV_DONTNEED);
#else
  ::msync(address_of(pages), pages.size(), MS_INVALIDATE);
#endif
}

bool query_residency(Pages pages, std::span<unsigned char> flags) noexcept {
  return call_mincore(::mincore, pages, flags.data());
}

bool residency_is_visible(Pages /*mapping*/, const std::string& path) noexcept {
  struct stat raw {};
  return (::stat(path.c_str(), &raw) == 0 && raw.st_uid == ::geteuid()) ||
         ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}

bool reads_without_waiting(const File& /*file*/, std::uint64_t /*offset*/) noexcept { return false; }

}  // namespace weightmap::sys
