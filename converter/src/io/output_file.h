// A file that appears whole or not at all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "converter/src/io/pending_file.h"

namespace weightmap::converter {

/// Nothing at `path` changes before `commit`, and whoever has the old file open or mapped keeps it. Whether an
/// existing file may be replaced is for the caller to decide.
class OutputFile {
 public:
  /// Written whole and aligned, blocks of this size enter the page cache as huge folios, which map 30 times faster.
  static constexpr std::size_t kBlockSize = std::size_t{2} << 20;

  /// A symbolic link at `path` is followed. Refuses to replace anything but a regular file.
  explicit OutputFile(const std::filesystem::path& path);

  void write(std::span<const std::byte> bytes);
  void write_zeros(std::uint64_t count);

  /// Changes bytes that were written before, such as a header that is known last.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

  /// The bytes written so far.
  [[nodiscard]] std::uint64_t size() const { return flushed_ + buffered_; }

  /// Syncs the file, renames it into place and syncs the folder.
  void commit();

 private:
  void append(std::span<const std::byte> block);
  void flush();

  PendingFile file_;
  std::unique_ptr<std::byte[]> buffer_;
  std::size_t buffered_ = 0;
  std::uint64_t flushed_ = 0;
};

}  // namespace weightmap::converter
