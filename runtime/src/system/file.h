// Files, in the thin layer that holds the container's system calls.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace weightmap::sys {

struct FileStatus {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  /// When the inode last changed. No program can set it back, but a new link or mode moves it too, so `==` ignores it.
  std::int64_t changed_ns = 0;

  [[nodiscard]] bool same_file(const FileStatus& other) const { return device == other.device && inode == other.inode; }
  bool operator==(const FileStatus& other) const {
    return same_file(other) && size == other.size && modified_ns == other.modified_ns;
  }
};

/// Returns a descriptor, or throws. It never waits for a pipe's writer, but does for the holder of a lease, such as a
/// Samba or NFS server whose client has the file open.
int open_for_reading(const std::string& path);

/// Follows symbolic links. Empty unless a regular file is there.
std::optional<FileStatus> file_status(const std::string& path) noexcept;

/// `path` as it stays valid after a change of the working folder.
std::string absolute_path(const std::string& path);

/// How the mappings of a file are to survive a change to it; see `MappingGuard`.
struct Guarding {
  std::uint64_t kept_offset = 0;
  std::uint64_t kept_size = 0;
  std::shared_ptr<std::atomic<bool>> faulted;
};

/// A regular file, open for reading.
class File {
 public:
  explicit File(const std::string& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// As it was when opened.
  [[nodiscard]] const FileStatus& status() const noexcept { return status_; }
  /// Whether its size or time has changed since.
  [[nodiscard]] bool changed() const noexcept;

  /// Fills `bytes` or throws. Any number of threads may read at once.
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;

  /// For the mappings that are made from now on. The kept range must lie within the file.
  void guard_mappings(Guarding guarding) { guarding_ = std::move(guarding); }
  [[nodiscard]] const std::optional<Guarding>& guarding() const noexcept { return guarding_; }

 private:
  std::string path_;
  int descriptor_;
  FileStatus status_;
  std::optional<Guarding> guarding_;
};

}  // namespace weightmap::sys
