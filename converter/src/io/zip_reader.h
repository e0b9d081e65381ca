// Reading zip archives: stored or deflated members, with or without zip64.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/io/input_file.h"
#include "converter/src/io/zip_directory.h"

namespace weightmap::converter {

/// Immutable, and safe to read from several threads.
class ZipReader {
 public:
  /// Refuses encryption, other compression methods, members that overlap and sizes that deflate cannot reach.
  explicit ZipReader(const std::filesystem::path& path);

  [[nodiscard]] const InputFile& file() const { return file_; }
  /// In the archive's order, without folders.
  [[nodiscard]] const std::vector<ZipMember>& members() const { return members_; }
  /// Null if there is none. Takes linear time.
  [[nodiscard]] const ZipMember* find(std::string_view name) const;

  /// Feeds exactly `member.size` bytes to the sink, in pieces, and throws at the end if their CRC is wrong.
  void stream(const ZipMember& member, const ByteSink& sink) const;
  /// The whole member; throws if it is larger than `limit`.
  [[nodiscard]] std::string read(const ZipMember& member, std::uint64_t limit) const;

 private:
  InputFile file_;
  std::vector<ZipMember> members_;
};

/// One pass over a member, at the caller's pace. The archive must outlive it.
class ZipMemberReader {
 public:
  ZipMemberReader(const ZipReader& archive, const ZipMember& member);
  ~ZipMemberReader();

  [[nodiscard]] std::uint64_t remaining() const { return member_.size - position_; }
  /// Fills `bytes`, or throws. The read that reaches the member's end checks the CRC.
  void read(std::span<std::byte> bytes);

 private:
  struct Inflater;
  void inflate_into(std::span<std::byte> bytes);
  [[noreturn]] void fail_member(std::string_view problem) const;

  const InputFile& file_;
  ZipMember member_;
  std::uint64_t position_ = 0;
  std::uint32_t crc_ = 0;
  std::unique_ptr<Inflater> inflater_;
};

}  // namespace weightmap::converter
