#include "converter/src/readers/tensorflow/bundle_index.h"

#include <algorithm>
#include <array>
#include <map>

#include "converter/src/readers/tensorflow/crc32c.h"
#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "converter/src/readers/tensorflow/table.h"
#include "schema/limits.h"

namespace weightmap::converter::tensorflow {
namespace {

constexpr std::uint64_t kBundleVersion = 1;
constexpr std::uint64_t kMaxShards = 99'999;  // Their names have five digits.

void parse_header(std::string_view message, BundleIndex& index) {
  enum { kShardCount = 1, kEndianness = 2, kVersion = 3, kMinConsumer = 2 };
  for (Fields field(message); field.next();) {
    if (field.number() == kShardCount) index.shard_count = field.varint();
    if (field.number() == kEndianness) index.big_endian = field.varint() != 0;
  }
  for (Fields field(bytes_field(message, kVersion)); field.next(kMinConsumer);) {
    if (field.varint() > kBundleVersion) {
      refuse(ErrorCode::unsupported, "needs a reader of bundle version ", field.varint(), "; the latest known is ",
             kBundleVersion);
    }
  }
  if (index.shard_count > kMaxShards) malformed("claims to have ", index.shard_count, " shards");
}

struct Record {
  std::uint64_t data_type = 0;
  Shape shape;
  StoredRange range;
  std::vector<std::vector<Extent>> slices;
};

Record parse_record(std::string_view message, const BundleIndex& index) {
  enum { kDtype = 1, kShape, kShard, kOffset, kSize, kCrc32c, kSlices };
  Record record;
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case kDtype:
        record.data_type = field.varint();
        break;
      case kShape:
        record.shape = parse_shape(field.bytes());
        break;
      case kShard:
        record.range.shard = field.varint();
        break;
      case kOffset:
        record.range.offset = field.varint();
        break;
      case kSize:
        record.range.size = field.varint();
        break;
      case kCrc32c:
        record.range.crc32c = static_cast<std::uint32_t>(field.scalar(Fields::Wire::fixed32));
        break;
      case kSlices:
        record.slices.push_back(parse_extents(field.bytes()));
        break;
      default:
        break;
    }
  }
  if (!record.slices.empty()) return record;
  if (record.range.shard >= index.shard_count) {
    malformed("lies in shard ", record.range.shard, ", but there are only ", index.shard_count);
  }
  const auto dtype = container_dtype(record.data_type);
  if (dtype && size_of(record.shape, *dtype) != record.range.size) {
    malformed(*dtype, " of shape ", shape_text(record.shape), " takes ", size_of(record.shape, *dtype), " bytes, but ",
              record.range.size, " are stored");
  }
  return record;
}

// Each slice is used once, so that a small file cannot describe a huge tensor.
BundleEntry make_entry(std::string_view key, Record record, std::map<std::string, Record>& unused_slices) {
  BundleEntry entry{.key = std::string(key), .data_type = record.data_type, .shape = std::move(record.shape)};
  if (record.slices.empty()) {
    record.range.extents.resize(entry.shape.size());
    entry.ranges.push_back(std::move(record.range));
  }
  for (std::vector<Extent>& extents : record.slices) {
    const Shape shape = slice_shape(extents, entry.shape);
    auto found = unused_slices.extract(slice_key(key, extents));
    if (found.empty()) malformed("a slice of shape ", shape_text(shape), " is missing");
    Record& slice = found.mapped();
    if (slice.data_type != entry.data_type || slice.shape != shape || !slice.slices.empty()) {
      malformed("a slice of shape ", shape_text(shape), " is stored with another dtype or shape");
    }
    slice.range.extents = std::move(extents);
    entry.ranges.push_back(std::move(slice.range));
  }
  return entry;
}

}  // namespace

BundleIndex parse_bundle_index(std::string_view table) {
  BundleIndex index;
  std::map<std::string, Record> unused_slices;
  // The header's key is empty and those of slices start with a zero, so both come before they are needed.
  read_table(table, [&](std::string_view key, std::string_view value) {
    if (key.empty()) return parse_header(value, index);
    if (index.shard_count == 0) malformed("the table has no bundle header");
    if (index.entries.size() + unused_slices.size() >= schema::kMaxTensors) {
      refuse(ErrorCode::limit_exceeded, "has more than ", schema::kMaxTensors, " tensors and slices");
    }
    in_tensor(key, [&] {
      Record record = parse_record(value, index);
      if (key.front() == '\0') {
        unused_slices.emplace(key, std::move(record));
      } else {
        index.entries.push_back(make_entry(key, std::move(record), unused_slices));
      }
    });
  });
  if (!unused_slices.empty()) malformed("the slice ", quote(unused_slices.begin()->first), " belongs to no tensor");
  return index;
}

std::vector<std::string> parse_strings(std::string_view stored, std::uint64_t count, std::uint32_t crc32c,
                                       bool big_endian) {
  // Each length is stored as a varint but checksummed as 32 bits; a checksum of them alone precedes the text.
  constexpr std::size_t kLengthChecksumSize = 4;
  Crc32c crc;
  std::vector<std::uint64_t> lengths;
  std::uint64_t total = 0;
  while (lengths.size() < count && total <= stored.size()) {
    const std::uint64_t length = lengths.emplace_back(std::min<std::uint64_t>(take_varint(stored), UINT32_MAX));
    total += length;
    auto length_bytes = std::bit_cast<std::array<std::byte, 4>>(static_cast<std::uint32_t>(length));
    if (big_endian) std::reverse(length_bytes.begin(), length_bytes.end());
    crc.add(length_bytes);
  }
  if (total + kLengthChecksumSize != stored.size()) malformed("text of ", total, " bytes does not fill its range");
  crc.add(std::as_bytes(std::span<const char>(stored)));
  if (crc.masked() != crc32c) malformed("its crc32c checksum does not match; the file is damaged");
  stored.remove_prefix(kLengthChecksumSize);
  std::vector<std::string> strings;
  strings.reserve(lengths.size());
  for (const std::uint64_t length : lengths) {
    strings.emplace_back(stored.substr(0, length));
    stored.remove_prefix(length);
  }
  return strings;
}

}  // namespace weightmap::converter::tensorflow
