// A regular file that is read by offset.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "converter/src/io/byte_stream.h"

namespace weightmap::converter {

/// A regular file, open for reading only. Copies and streams share one descriptor. Safe to read from several threads.
class InputFile {
 public:
  /// Refuses folders, pipes and devices, and never blocks on one.
  explicit InputFile(const std::filesystem::path& path);
  /// Takes over the descriptor of a file that has `size` bytes by the time it is read. `path` is for messages.
  static InputFile adopt(int descriptor, std::uint64_t size, const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The path, safe to put in a message.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] int descriptor() const { return *descriptor_; }

  /// Fills `into`. A range past the end is reported as a cut-off file.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// Checks the range before it allocates.
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t size) const;
  /// The whole file, refused if larger than `limit`.
  [[nodiscard]] std::string read_whole(std::uint64_t limit) const;

  /// Streams a range in pieces of `kPieceSize`, the last one shorter. Checks the range at once; `what`, such as
  /// "tensor 'x'", names it in that error.
  [[nodiscard]] ByteStream stream(std::uint64_t offset, std::uint64_t size, std::string_view what) const;

  /// Small enough that a piece is still in the L2 cache when it is checksummed and copied.
  static constexpr std::size_t kPieceSize = std::size_t{256} << 10;

 private:
  InputFile() = default;
  void check_range(std::uint64_t offset, std::uint64_t size, std::string_view what) const;

  std::filesystem::path path_;
  std::shared_ptr<const int> descriptor_;
  std::uint64_t size_ = 0;
};

/// Throws if `file` is what a failed download leaves: empty, a Git LFS pointer or a web page.
void refuse_failed_download(const InputFile& file);

}  // namespace weightmap::converter
