#include "converter/src/io/pending_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <functional>

#include "runtime/src/base/message.h"

#if defined(__linux__) && !defined(WEIGHTMAP_PORTABLE_POSIX)
#define WEIGHTMAP_LINUX_OUTPUT
#endif

namespace weightmap::converter {
namespace {

namespace fs = std::filesystem;

// A fixed set of temporary names per destination finds leftovers without listing a folder of thousands of files.
constexpr int kTemporaryNames = 32;
constexpr mode_t kNewFileMode = 0666;

std::atomic<const char*> newest_name = nullptr;

fs::path temporary_name(const fs::path& destination, int slot) {
  constexpr std::size_t kLongestStem = 200;  // A file name holds 255 bytes.
  std::string stem = destination.filename();
  if (stem.size() > kLongestStem) stem = std::to_string(std::hash<std::string>{}(stem));
  return destination.parent_path() / concat('.', stem, ".weightmap-partial-", slot);
}

fs::path follow_links(fs::path path, const std::string& shown) {
  constexpr int kMostLinks = 40;
  for (int count = 0; count < kMostLinks; ++count) {
    std::error_code error;
    const fs::path target = fs::read_symlink(path, error);
    if (error.value() == EINVAL || error.value() == ENOENT) return path.has_parent_path() ? path : "." / path;
    if (error) fail_system(error.value(), shown, "create");
    path = path.parent_path() / target;
  }
  fail_system(ELOOP, shown, "create");
}

bool names_file(const fs::path& name, int descriptor) {
  struct stat named {};
  struct stat opened {};
  return lstat(name.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino;
}

void remove_leftovers(const fs::path& destination) {
  for (int slot = 0; slot < kTemporaryNames; ++slot) {
    const fs::path name = temporary_name(destination, slot);
    constexpr int kFlags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int descriptor = open(name.c_str(), O_WRONLY | kFlags);  // NFS locks only what is open for writing.
    if (descriptor < 0 && errno == EACCES) descriptor = open(name.c_str(), O_RDONLY | kFlags);
    if (descriptor < 0) continue;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && names_file(name, descriptor)) unlink(name.c_str());
    close(descriptor);
  }
}

std::string descriptor_path(int descriptor) { return concat("/proc/self/fd/", descriptor); }

int sync_descriptor(int descriptor) {
  while (fsync(descriptor) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

[[noreturn]] void fail_crowded(const std::string& shown) {
  fail(ErrorCode::io, printable(shown), ": cannot create: ", kTemporaryNames, " other programs are writing it");
}

}  // namespace

PendingFile::PendingFile(const fs::path& destination)
    : shown_(destination), destination_(follow_links(destination, shown_)) {
  if (shown_.empty()) fail(ErrorCode::invalid_argument, "the output's name is empty");
  struct stat old {};
  const bool replaces = stat(destination.c_str(), &old) == 0;
  if (!replaces && errno != ENOENT) fail_system(errno, shown_, "create");
  if (replaces && !S_ISREG(old.st_mode)) {
    fail(ErrorCode::invalid_argument, printable(shown_), ": cannot be the output: it is ",
         S_ISDIR(old.st_mode) ? "a folder" : "a pipe or device");
  }
  remove_leftovers(destination_);
  if (!open_unnamed()) open_named();
  if (replaces) {
    // Whoever could read the old file can read the new one, and nobody else. Some file systems have no modes.
    [[maybe_unused]] const bool same_owner = fchown(descriptor_, old.st_uid, old.st_gid) == 0 ||
                                             fchown(descriptor_, static_cast<uid_t>(-1), old.st_gid) == 0;
    fchmod(descriptor_, old.st_mode & 0777);
  }
}

PendingFile::~PendingFile() { discard(); }

bool PendingFile::open_unnamed() {
#ifdef WEIGHTMAP_LINUX_OUTPUT
  descriptor_ = open(destination_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (descriptor_ < 0) return false;
  if (access(descriptor_path(descriptor_).c_str(), F_OK) != 0) {  // Linking an O_TMPFILE file needs /proc.
    discard();
    return false;
  }
  flock(descriptor_, LOCK_EX | LOCK_NB);
  return true;
#else
  return false;
#endif
}

void PendingFile::open_named() {
  for (int slot = 0; slot < kTemporaryNames; ++slot) {
    const fs::path name = temporary_name(destination_, slot);
    descriptor_ = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
    if (descriptor_ < 0 && errno == EEXIST) continue;
    if (descriptor_ < 0) fail_system(errno, shown_, "create");
    // Until it is locked, another writer may remove the file as a leftover. On a file system without locks none does.
    const bool taken = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!taken && names_file(name, descriptor_)) return adopt_name(name);
    discard();
  }
  fail_crowded(shown_);
}

void PendingFile::link_unnamed() {
  const std::string source = descriptor_path(descriptor_);
  for (int slot = 0; slot < kTemporaryNames; ++slot) {
    const fs::path name = temporary_name(destination_, slot);
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) return adopt_name(name);
    if (errno != EEXIST) fail_system(errno, shown_, "create");
  }
  fail_crowded(shown_);
}

void PendingFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_system(count < 0 ? errno : ENOSPC, shown_, "write");
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void PendingFile::start_writeback([[maybe_unused]] std::uint64_t offset,
                                  [[maybe_unused]] std::uint64_t size) const noexcept {
#ifdef WEIGHTMAP_LINUX_OUTPUT
  // This only starts the write-back, so a write error is left for the final sync to report.
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size), SYNC_FILE_RANGE_WRITE);
#endif
}

void PendingFile::commit() {
  if (const int error = sync_descriptor(descriptor_)) fail_system(error, shown_, "sync");
  if (temporary_.empty()) link_unnamed();
  if (rename(temporary_.c_str(), destination_.c_str()) != 0) fail_system(errno, shown_, "rename into place");
  forget_name();
  discard();
  sync_folder();
}

void PendingFile::sync_folder() const {
  const int folder = open(destination_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = folder < 0 ? errno : sync_descriptor(folder);
  if (folder >= 0) close(folder);
  // A write-only folder can't be opened, and some file systems don't sync folders.
  if (error != 0 && error != EACCES && error != EINVAL && error != ENOTSUP) {
    fail_system(error, shown_, "sync its folder, though the file is whole");
  }
}

void PendingFile::adopt_name(const fs::path& name) {
  temporary_ = name;
  newest_name = temporary_.c_str();
}

void PendingFile::forget_name() noexcept {
  const char* own = temporary_.c_str();
  newest_name.compare_exchange_strong(own, nullptr);
  temporary_.clear();
}

void PendingFile::discard() noexcept {
  if (!temporary_.empty()) unlink(temporary_.c_str());
  forget_name();
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = -1;
}

void remove_pending_file() noexcept {
  if (const char* name = newest_name.exchange(nullptr)) unlink(name);
}

}  // namespace weightmap::converter
