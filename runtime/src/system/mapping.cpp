#include "runtime/src/system/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "runtime/src/base/message.h"

namespace weightmap::sys {
namespace {

// Within the least that a pipe holds (512 bytes) and that writev takes on Linux and macOS (1024 parts).
constexpr std::size_t kPagesPerWrite = 256;

int pass_through_pipe(Pages pages, int reading_end, int writing_end) {
  std::array<iovec, kPagesPerWrite> parts{};
  std::array<std::byte, kPagesPerWrite> drained{};
  for (std::size_t offset = 0; offset < pages.size();) {
    int count = 0;
    for (std::size_t next = offset; next < pages.size() && count < int{kPagesPerWrite}; next += page_size()) {
      parts[count++] = {const_cast<std::byte*>(&pages[next]), 1};
    }
    const ssize_t written = ::writev(writing_end, parts.data(), count);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0 || ::read(reading_end, drained.data(), drained.size()) < 0) return errno;
    offset += static_cast<std::size_t>(written) * page_size();
  }
  return 0;
}

}  // namespace

std::size_t page_size() noexcept { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

Mapping::~Mapping() {
  guard_.reset();
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

Mapping Mapping::of(const File& file) {
  const std::size_t size = file.status().size;
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  // Some FUSE file systems allow only private mappings, which share their pages too while nobody writes.
  if (start == MAP_FAILED && errno == ENODEV) {
    start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  }
  if (start == MAP_FAILED && errno == ENODEV) {
    fail(ErrorCode::io, printable(file.path()), ": its file system cannot map files; copy it to a local disk, or use ",
         "the paging mode read (predict --paging read)");
  }
  if (start == MAP_FAILED) {
    const int error = errno;
    fail_system(error, file.path(), concat("map ", size, " bytes"));
  }
  Mapping mapping;
  mapping.bytes_ = {static_cast<std::byte*>(start), size};
  if (file.guarding()) mapping.guard_ = std::make_unique<MappingGuard>(mapping.bytes_, file);
  return mapping;
}

Mapping Mapping::for_copy_of(const File& file) {
  const std::size_t size = file.status().size;
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    const int error = errno;
    fail_system(error, file.path(), concat("allocate ", size, " bytes for a private copy"));
  }
  Mapping mapping;
  mapping.bytes_ = {static_cast<std::byte*>(start), size};
  return mapping;
}

void Mapping::make_read_only() const noexcept { ::mprotect(bytes_.data(), bytes_.size(), PROT_READ); }

int lock_pages(Pages pages) noexcept { return ::mlock(pages.data(), pages.size()) == 0 ? 0 : errno; }

std::optional<std::uint64_t> lock_limit() noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

int touch_pages(Pages pages) noexcept {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) return errno;
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  const int error = pass_through_pipe(pages, ends[0], ends[1]);
  for (const int end : ends) ::close(end);
  return error;
}

}  // namespace weightmap::sys
