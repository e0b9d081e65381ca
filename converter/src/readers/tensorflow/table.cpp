#include "converter/src/readers/tensorflow/table.h"

#include <leveldb/env.h>
#include <leveldb/options.h>
#include <leveldb/table.h>
#include <snappy-c.h>

#include <cstring>
#include <memory>
#include <optional>

#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::converter::tensorflow {
namespace {

constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
constexpr std::size_t kFooterSize = 48;
constexpr std::size_t kTrailerSize = 5;  // After each block: its compression and its checksum.
constexpr char kSnappy = 1;
constexpr std::uint64_t kMaxSnappyExpansion = 22;                // Three bytes can copy 64.
constexpr std::uint64_t kMaxKeyExpansion = 16;                   // Every 16th key is written in full.
constexpr std::uint64_t kMaxBlockSize = std::uint64_t{1} << 31;  // LevelDB's offsets in a block have 32 bits.

// LevelDB trusts its own files: it allocates by a block's size before reading it, and adds an entry's lengths in
// 32 bits. So every size is checked here before it sees the table.
class SizeCheck {
 public:
  explicit SizeCheck(std::string_view table) : table_(table) {}

  void check_table() {
    std::string_view footer = table_.substr(table_.size() - kFooterSize);
    take_range(footer);  // The metaindex, which is not read without a filter policy.
    std::uint64_t end_of_previous = 0;
    check_block(take_range(footer), [&](std::string_view handle) {
      const Range block = take_range(handle);
      if (block.offset < end_of_previous) malformed("the table's blocks overlap");
      check_block(block, [](std::string_view) {});
      end_of_previous = block.offset + block.size + kTrailerSize;
    });
  }

 private:
  struct Range {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  static Range take_range(std::string_view& handle) {
    const std::uint64_t offset = take_varint(handle);
    return {offset, take_varint(handle)};
  }

  static std::string decompress(std::string_view block) {
    std::size_t size = 0;
    const bool plausible = snappy_uncompressed_length(block.data(), block.size(), &size) == SNAPPY_OK &&
                           size <= block.size() * kMaxSnappyExpansion && size < kMaxBlockSize;
    std::string bytes(plausible ? size : 0, '\0');
    if (!plausible || snappy_uncompress(block.data(), block.size(), bytes.data(), &size) != SNAPPY_OK) {
      malformed("a compressed block of the table is damaged");
    }
    return bytes;
  }

  // A block ends with the offsets of its restart points, then their number.
  static std::string_view entries_of(std::string_view block) {
    std::uint32_t word = 0;
    if (block.size() >= sizeof word) std::memcpy(&word, block.data() + block.size() - sizeof word, sizeof word);
    if (word == 0 || word >= block.size() / sizeof word) malformed("a block of the table has no restart points");
    const std::size_t size = block.size() - (std::size_t{word} + 1) * sizeof word;
    std::memcpy(&word, block.data() + size, sizeof word);
    if (word != 0) malformed("a block of the table does not start with an entry");
    return block.substr(0, size);
  }

  void check_block(Range range, const std::function<void(std::string_view)>& visit_value) const {
    if (!range_fits(range.offset, range.size, table_.size() - kFooterSize - kTrailerSize)) {
      malformed("a block of ", range.size, " bytes at offset ", range.offset, " lies outside the table");
    }
    if (range.size >= kMaxBlockSize) refuse(ErrorCode::limit_exceeded, "a block of the table has 2 GiB or more");
    std::string_view block = table_.substr(range.offset, range.size);
    std::string decompressed;
    if (table_[range.offset + range.size] == kSnappy) block = decompressed = decompress(block);

    std::uint64_t key_budget = block.size() * kMaxKeyExpansion;
    for (std::string_view entries = entries_of(block); !entries.empty();) {
      const std::uint64_t shared = take_varint(entries);
      const std::uint64_t unshared = take_varint(entries);
      const std::uint64_t value_size = take_varint(entries);
      if (!range_fits(unshared, value_size, entries.size()) || !range_fits(shared, unshared, key_budget)) {
        malformed("an entry of the table is longer than its block allows");
      }
      key_budget -= shared + unshared;
      visit_value(entries.substr(unshared, value_size));
      entries.remove_prefix(unshared + value_size);
    }
  }

  std::string_view table_;
};

class FileInMemory final : public leveldb::RandomAccessFile {
 public:
  explicit FileInMemory(std::string_view bytes) : bytes_(bytes) {}

  leveldb::Status Read(std::uint64_t offset, std::size_t size, leveldb::Slice* result, char*) const override {
    if (!range_fits(offset, size, bytes_.size())) return leveldb::Status::Corruption("block outside the table");
    *result = {bytes_.data() + offset, size};
    return leveldb::Status::OK();
  }

 private:
  std::string_view bytes_;
};

void check_status(const leveldb::Status& status) {
  if (!status.ok()) malformed("the table is damaged (", status.ToString(), ")");
}

}  // namespace

bool has_table_magic(std::string_view bytes) { return bytes.ends_with(kMagic); }

void read_table(std::string_view table, const TableVisitor& visit) {
  if (table.size() < kFooterSize + kTrailerSize || !has_table_magic(table)) {
    malformed("the file is cut off or is no checkpoint: it does not end with a table's footer");
  }
  SizeCheck(table).check_table();

  FileInMemory file(table);
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* opened = nullptr;
  check_status(leveldb::Table::Open(options, &file, table.size(), &opened));
  const std::unique_ptr<leveldb::Table> reader(opened);

  leveldb::ReadOptions read_options;
  read_options.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> entry(reader->NewIterator(read_options));
  std::optional<std::string> previous_key;
  // The iterator steps over a damaged block, and only its status tells.
  for (entry->SeekToFirst(); entry->Valid() && entry->status().ok(); entry->Next()) {
    const std::string_view key(entry->key().data(), entry->key().size());
    if (previous_key && key <= *previous_key) malformed("the key ", quote(key), " is repeated or out of order");
    previous_key = key;
    visit(key, {entry->value().data(), entry->value().size()});
  }
  check_status(entry->status());
}

}  // namespace weightmap::converter::tensorflow
