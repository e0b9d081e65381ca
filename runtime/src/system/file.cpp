#include "runtime/src/system/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/src/base/message.h"

namespace weightmap::sys {
namespace {

std::int64_t nanoseconds_of(const timespec& time) {
  // Unsigned, since a file may carry any date.
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
                                   static_cast<std::uint64_t>(time.tv_nsec));
}

FileStatus status_from(const struct stat& raw) {
#if defined(__APPLE__)
  const timespec& modified = raw.st_mtimespec;
  const timespec& changed = raw.st_ctimespec;
#else
  const timespec& modified = raw.st_mtim;
  const timespec& changed = raw.st_ctim;
#endif
  return {static_cast<std::uint64_t>(raw.st_dev), raw.st_ino, static_cast<std::uint64_t>(raw.st_size),
          nanoseconds_of(modified), nanoseconds_of(changed)};
}

}  // namespace

int open_for_reading(const std::string& path) {
  if (path.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_argument, printable(path), ": a path cannot hold a zero byte");
  }
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  for (int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;;) {
    const int descriptor = ::open(path.c_str(), flags);
    if (descriptor >= 0) return descriptor;
    if (errno == EWOULDBLOCK && (flags & O_NONBLOCK) != 0) {
      flags &= ~O_NONBLOCK;  // Under a lease. The kernel bounds the wait for its holder.
    } else if (errno != EINTR) {
      fail_system(errno, path, "open");
    }
  }
}

std::optional<FileStatus> file_status(const std::string& path) noexcept {
  struct stat raw {};
  if (::stat(path.c_str(), &raw) != 0 || !S_ISREG(raw.st_mode)) return std::nullopt;
  return status_from(raw);
}

std::string absolute_path(const std::string& path) {
  std::array<char, 4096> folder;
  if (path.starts_with('/') || ::getcwd(folder.data(), folder.size()) == nullptr) return path;
  return concat(folder.data(), '/', path);
}

File::File(const std::string& path) : path_(path), descriptor_(open_for_reading(path)) {
  struct stat raw {};
  const int error = ::fstat(descriptor_, &raw) == 0 ? 0 : errno;
  if (error != 0 || !S_ISREG(raw.st_mode)) {
    ::close(descriptor_);
    if (error != 0) fail_system(error, path, "examine");
    fail(ErrorCode::invalid_argument, printable(path),
         S_ISDIR(raw.st_mode) ? ": this is a folder, not a container file"
                              : ": this is a pipe or device; a container must be a regular file");
  }
  status_ = status_from(raw);
}

File::~File() { ::close(descriptor_); }

bool File::changed() const noexcept {
  struct stat raw {};
  return ::fstat(descriptor_, &raw) != 0 || status_from(raw) != status_;
}

void File::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  constexpr std::size_t kLargestCall = std::size_t{1} << 30;  // macOS refuses 2 GiB.
  while (!bytes.empty()) {
    const ssize_t count =
        ::pread(descriptor_, bytes.data(), std::min(bytes.size(), kLargestCall), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_system(errno, path_, "read");
    if (count == 0) {
      fail(ErrorCode::damaged, printable(path_), ": the file shrank while it was read: expected ", status_.size,
           " bytes, found none at ", offset);
    }
    offset += static_cast<std::uint64_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace weightmap::sys
