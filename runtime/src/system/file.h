// Files, in the thin layer that holds the container's system calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace weightmap::sys {

struct FileStatus {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;

  [[nodiscard]] bool same_file(const FileStatus& other) const { return device == other.device && inode == other.inode; }
  bool operator==(const FileStatus&) const = default;
};

/// Returns a descriptor, or throws. It never waits for a pipe's writer, but does for the holder of a lease, such as a
/// Samba or NFS server whose client has the file open.
int open_for_reading(const std::string& path);

/// Follows symbolic links. Empty unless a regular file is there.
std::optional<FileStatus> file_status(const std::string& path) noexcept;

/// `path` as it stays valid after a change of the working folder.
std::string absolute_path(const std::string& path);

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

 private:
  std::string path_;
  int descriptor_;
  FileStatus status_;
};

}  // namespace weightmap::sys
