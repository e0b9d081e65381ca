#include "converter/src/io/npz_writer.h"

#include <algorithm>

#include "converter/src/io/npy_header.h"
#include "converter/src/io/npz_names.h"
#include "converter/src/io/zip_crc.h"
#include "converter/src/io/zip_directory.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

constexpr std::uint64_t kZip64Version = 45;
constexpr std::uint64_t kMadeOnUnix = 3 << 8 | kZip64Version;
constexpr std::uint64_t kUtf8Name = 1 << 11;
constexpr std::uint64_t kEarliestDate = 1 << 5 | 1;  // 1 January 1980.
constexpr std::uint64_t kPlainFileMode = 0100644UL << 16;

std::string field(std::uint64_t value, std::size_t width) { return {reinterpret_cast<const char*>(&value), width}; }
std::string u16(std::uint64_t value) { return field(value, 2); }
std::string u32(std::uint64_t value) { return field(value, 4); }
std::string u64(std::uint64_t value) { return field(value, 8); }

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

std::string end_records(std::uint64_t count, std::uint64_t directory_offset, std::uint64_t directory_size) {
  const std::string disks = u32(0) + u32(0);
  const std::string end64 = concat(u16(kMadeOnUnix), u16(kZip64Version), disks, u64(count), u64(count),
                                   u64(directory_size), u64(directory_offset));
  const std::string locator = concat(u32(0), u64(directory_offset + directory_size), u32(1));
  const std::string short_count = u16(std::min<std::uint64_t>(count, 0xFFFF));
  const std::string end = concat(u32(0), short_count, short_count, u32(std::min(directory_size, kInZip64Field)),
                                 u32(std::min(directory_offset, kInZip64Field)), u16(0));
  // NumPy knows an archive by its first bytes, which in an empty one must be this record's.
  if (count == 0) return concat("PK\5\6", end);
  return concat("PK\6\6", u64(end64.size()), end64, "PK\6\7", locator, "PK\5\6", end);
}

}  // namespace

std::string NpzWriter::Member::shared_fields(std::size_t extra_size) const {
  const std::string stored = u16(0);
  const std::string midnight = u16(0);
  return concat(u16(kZip64Version), u16(kUtf8Name), stored, midnight, u16(kEarliestDate), u32(crc), u32(kInZip64Field),
                u32(kInZip64Field), u16(name.size()), u16(extra_size));
}

std::string NpzWriter::Member::local_header() const {
  const std::string extra = concat(u16(kZip64Block), u16(16), u64(size), u64(size));
  return concat("PK\3\4", shared_fields(extra.size()), name, extra);
}

std::string NpzWriter::Member::directory_entry() const {
  const std::string extra = concat(u16(kZip64Block), u16(24), u64(size), u64(size), u64(header_offset));
  const std::string comment_disk_and_attributes(6, '\0');
  return concat("PK\1\2", u16(kMadeOnUnix), shared_fields(extra.size()), comment_disk_and_attributes,
                u32(kPlainFileMode), u32(kInZip64Field), name, extra);
}

void NpzWriter::begin_array(std::string_view name, DType dtype, std::span<const std::int64_t> shape) {
  begin_member(name);
  write(bytes_of(make_npy_header(dtype, shape)));
}

void NpzWriter::begin_member(std::string_view name) {
  end_member();
  member_ = {.name = member_name_of(name), .header_offset = file_.size()};
  if (member_.name.size() > 0xFFFF)
    fail(ErrorCode::limit_exceeded, "the name ", quote(name), " is too long for a .npz");
  file_.write(bytes_of(member_.local_header()));
}

void NpzWriter::write(std::span<const std::byte> bytes) {
  member_.crc = zip_crc(member_.crc, bytes);
  member_.size += bytes.size();
  file_.write(bytes);
}

void NpzWriter::end_member() {
  if (member_.name.empty()) return;
  file_.write_at(member_.header_offset, bytes_of(member_.local_header()));
  directory_ += member_.directory_entry();
  ++member_count_;
}

void NpzWriter::commit() {
  end_member();
  const std::string end = end_records(member_count_, file_.size(), directory_.size());
  file_.write(bytes_of(directory_));
  file_.write(bytes_of(end));
  file_.commit();
}

}  // namespace weightmap::converter
