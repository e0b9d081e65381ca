#include "converter/src/io/zip_directory.h"

#include <algorithm>
#include <cstring>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap::converter {
namespace {

constexpr std::uint64_t kLargestDeflateRatio = 1032;  // At best, two bits stand for a match of 258 bytes.

[[noreturn]] void fail_directory(const InputFile& file) {
  fail(ErrorCode::damaged, file.label(), ": the zip directory is missing or damaged; is the file cut off?");
}

// The fixed part of a record. Fields are given by their offset and width.
class Record {
 public:
  Record(const InputFile& file, std::uint64_t offset, std::uint64_t size, std::string_view signature) {
    if (range_fits(offset, size, file.size())) bytes_ = file.read(offset, size);
    if (!bytes_.starts_with(signature)) bytes_.clear();
  }
  explicit Record(std::string_view bytes) : bytes_(bytes) {}

  explicit operator bool() const { return !bytes_.empty(); }
  [[nodiscard]] std::uint64_t size() const { return bytes_.size(); }
  [[nodiscard]] std::uint64_t field(std::size_t offset, std::size_t width) const {
    std::uint64_t value = 0;
    if (range_fits(offset, width, bytes_.size())) std::memcpy(&value, bytes_.data() + offset, width);
    return value;
  }

 private:
  std::string bytes_;
};

struct Directory {
  std::uint64_t offset = 0;
  std::uint64_t end = 0;
};

Directory locate_directory(const InputFile& file) {
  constexpr std::uint64_t kEndSize = 22;
  constexpr std::uint64_t kLongestComment = 0xFFFF;
  constexpr std::uint64_t kLocatorSize = 20;
  if (file.size() < kEndSize) fail_directory(file);
  const std::uint64_t tail_offset = file.size() - std::min(file.size(), kEndSize + kLongestComment);
  const std::string tail = file.read(tail_offset, file.size() - tail_offset);
  const std::size_t found = tail.rfind("PK\5\6", tail.size() - kEndSize);
  if (found == std::string::npos) fail_directory(file);
  const Record end(std::string_view(tail).substr(found, kEndSize));
  std::uint64_t end_offset = tail_offset + found;
  std::uint64_t size = end.field(12, 4);
  std::uint64_t offset = end.field(16, 4);
  if (const Record locator(file, end_offset - kLocatorSize, kLocatorSize, "PK\6\7"); locator) {
    end_offset = locator.field(8, 8);
    const Record end64(file, end_offset, 56, "PK\6\6");
    if (!end64) fail_directory(file);
    size = end64.field(40, 8);
    offset = end64.field(48, 8);
  }
  // The directory must end at this record, which could otherwise belong to an archive stored inside a cut-off one.
  if (offset > end_offset || size != end_offset - offset) fail_directory(file);
  return {offset, end_offset};
}

// The zip64 block holds, in this order, just those values that did not fit their own fields.
void widen(std::string_view blocks, std::initializer_list<std::uint64_t*> values) {
  while (blocks.size() >= 4) {
    const Record head(blocks.substr(0, 4));
    const Record block(blocks.substr(4, head.field(2, 2)));
    blocks.remove_prefix(4 + block.size());
    if (head.field(0, 2) != kZip64Block) continue;
    std::size_t next = 0;
    for (std::uint64_t* value : values) {
      if (*value != kInZip64Field || next + 8 > block.size()) continue;
      *value = block.field(next, 8);
      next += 8;
    }
    return;
  }
}

void check_method(const InputFile& file, const ZipMember& member, const Record& entry) {
  constexpr std::uint64_t kDeflated = 8;
  if ((entry.field(8, 2) & 1) != 0) fail_in(ErrorCode::unsupported, file, member, "is encrypted");
  if (!member.stored && entry.field(10, 2) != kDeflated) {
    fail_in(ErrorCode::unsupported, file, member,
            concat("uses zip compression method ", entry.field(10, 2), "; expected stored or deflated"));
  }
  if (member.stored ? member.size != member.compressed_size
                    : member.size / kLargestDeflateRatio > member.compressed_size) {
    fail_in(ErrorCode::damaged, file, member,
            concat("claims ", member.size, " bytes, which its ", member.compressed_size, " cannot hold"));
  }
}

// Reads the entry at the start of `directory`, and takes it off.
ZipMember take_member(const InputFile& file, Directory& directory) {
  const Record entry(file, directory.offset, 46, "PK\1\2");
  const std::uint64_t name_size = entry.field(28, 2);
  const std::uint64_t extra_size = entry.field(30, 2);
  const std::uint64_t entry_size = entry.size() + name_size + extra_size + entry.field(32, 2);
  if (!entry || !range_fits(directory.offset, entry_size, directory.end)) fail_directory(file);
  const std::string name_and_extra = file.read(directory.offset + entry.size(), name_size + extra_size);
  directory.offset += entry_size;

  ZipMember member{.name = name_and_extra.substr(0, name_size),
                   .size = entry.field(24, 4),
                   .compressed_size = entry.field(20, 4),
                   .crc = static_cast<std::uint32_t>(entry.field(16, 4)),
                   .stored = entry.field(10, 2) == 0};
  std::uint64_t header_offset = entry.field(42, 4);
  widen(std::string_view(name_and_extra).substr(name_size), {&member.size, &member.compressed_size, &header_offset});
  check_method(file, member, entry);

  const Record header(file, header_offset, 30, "PK\3\4");
  member.data_offset = header_offset + header.size() + header.field(26, 2) + header.field(28, 2);
  if (header && !range_fits(member.data_offset, member.compressed_size, file.size())) {
    fail_in(ErrorCode::damaged, file, member, "is cut off");
  }
  // No CRC covers a name, so its two copies are compared.
  if (!header || file.read(header_offset + header.size(), header.field(26, 2)) != member.name) {
    fail_in(ErrorCode::damaged, file, member, "has a damaged header");
  }
  return member;
}

// Members that share bytes are how a small archive expands without bound.
void refuse_overlaps(const std::vector<ZipMember>& members, const InputFile& file) {
  std::vector<std::pair<std::uint64_t, const ZipMember*>> starts;
  starts.reserve(members.size());
  for (const ZipMember& member : members) starts.emplace_back(member.data_offset, &member);
  std::sort(starts.begin(), starts.end());
  std::uint64_t end = 0;
  for (const auto& [start, member] : starts) {
    if (start < end) fail_in(ErrorCode::damaged, file, *member, "overlaps another");
    end = start + member->compressed_size;
  }
}

}  // namespace

std::vector<ZipMember> read_zip_directory(const InputFile& file) {
  std::vector<ZipMember> members;
  for (Directory rest = locate_directory(file); rest.offset < rest.end;) {
    if (members.size() == schema::kMaxTensors) {
      fail(ErrorCode::limit_exceeded, file.label(), ": has more than ", schema::kMaxTensors, " members");
    }
    ZipMember member = take_member(file, rest);
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
  }
  refuse_overlaps(members, file);
  return members;
}

void fail_in(ErrorCode code, const InputFile& file, const ZipMember& member, std::string_view problem) {
  fail(code, file.label(), ": member ", quote(member.name), ' ', problem);
}

}  // namespace weightmap::converter
