// The system calls that replace a file atomically.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace weightmap::converter {

/// A file beside its destination that takes the destination's name on `commit`, and vanishes otherwise.
///
/// It has no name where the file system offers O_TMPFILE, except for the instant before the rename. A named one
/// is locked for as long as its writer lives, which is how the next writer tells a leftover from work in progress.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& destination);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);
  void start_writeback(std::uint64_t offset, std::uint64_t size) const noexcept;
  void commit();

 private:
  bool open_unnamed();
  void open_named();
  void link_unnamed();
  void sync_folder() const;
  void adopt_name(const std::filesystem::path& name);
  void forget_name() noexcept;
  void discard() noexcept;

  std::string shown_;  ///< The destination as the caller spelled it.
  std::filesystem::path destination_;
  std::filesystem::path temporary_;  ///< Empty while the file has no name.
  int descriptor_ = -1;
};

/// Unlinks the newest named pending file. For a program's signal handler; the library installs none.
void remove_pending_file() noexcept;

}  // namespace weightmap::converter
