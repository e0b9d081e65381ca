#include "converter/src/readers/tensorflow/table.h"

#include <snappy-c.h>

#include <cstring>
#include <optional>
#include <string>

#include "converter/src/readers/tensorflow/crc32c.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "runtime/src/base/sizes.h"

// A table is blocks of entries, an index block whose values say where those lie, and a footer that says where the index
// lies. LevelDB's own reader is not used because it trusts the sizes in a file.
namespace weightmap::converter::tensorflow {
namespace {

constexpr std::string_view kMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
constexpr std::size_t kFooterSize = 48;
constexpr std::size_t kTrailerSize = 5;  // After each block: its compression and its checksum.
constexpr char kUncompressed = 0;
constexpr char kSnappy = 1;
constexpr std::uint64_t kMaxSnappyExpansion = 22;                // Three bytes can copy 64.
constexpr std::uint64_t kMaxKeyExpansion = 16;                   // Every 16th key is written in full.
constexpr std::uint64_t kMaxBlockSize = std::uint64_t{1} << 31;  // Offsets in a block have 32 bits.

struct BlockHandle {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

BlockHandle take_block_handle(std::string_view& bytes) {
  const std::uint64_t offset = take_varint(bytes);
  return {offset, take_varint(bytes)};
}

std::uint32_t fixed32_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

std::string decompress_block(std::string_view block) {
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
std::string_view without_restart_points(std::string_view block) {
  constexpr std::size_t kWord = sizeof(std::uint32_t);
  const std::size_t count = block.size() < kWord ? 0 : fixed32_at(block, block.size() - kWord);
  if (count == 0 || count >= block.size() / kWord) malformed("a block of the table has no restart points");
  const std::size_t size = block.size() - (count + 1) * kWord;
  if (fixed32_at(block, size) != 0) malformed("a block of the table does not start with an entry");
  return block.substr(0, size);
}

// An entry stores only the part of its key that differs from the key before.
void visit_entries(std::string_view block, const TableVisitor& visit) {
  std::uint64_t key_budget = block.size() * kMaxKeyExpansion;
  std::string key;
  for (std::string_view entries = without_restart_points(block); !entries.empty();) {
    const std::uint64_t shared = take_varint(entries);
    const std::uint64_t unshared = take_varint(entries);
    const std::uint64_t value_size = take_varint(entries);
    if (!range_fits(unshared, value_size, entries.size()) || !range_fits(shared, unshared, key_budget)) {
      malformed("an entry of the table is longer than its block allows");
    }
    if (shared > key.size()) malformed("the table is damaged (a key continues one that is too short)");
    key_budget -= shared + unshared;
    key.resize(shared);
    key += entries.substr(0, unshared);
    visit(key, entries.substr(unshared, value_size));
    entries.remove_prefix(unshared + value_size);
  }
}

void visit_block(std::string_view table, BlockHandle handle, const TableVisitor& visit) {
  if (!range_fits(handle.offset, handle.size, table.size() - kFooterSize - kTrailerSize)) {
    malformed("a block of ", handle.size, " bytes at offset ", handle.offset, " lies outside the table");
  }
  if (handle.size >= kMaxBlockSize) refuse(ErrorCode::limit_exceeded, "a block of the table has 2 GiB or more");
  const std::string_view block = table.substr(handle.offset, handle.size);
  const char compression = table[handle.offset + handle.size];
  Crc32c crc;
  crc.add(std::as_bytes(std::span(block.data(), block.size() + sizeof compression)));
  if (crc.masked() != fixed32_at(table, handle.offset + handle.size + sizeof compression)) {
    malformed("the table is damaged (block checksum mismatch at offset ", handle.offset, ")");
  }
  if (compression == kUncompressed) {
    visit_entries(block, visit);
  } else if (compression == kSnappy) {
    visit_entries(decompress_block(block), visit);
  } else {
    malformed("the table is damaged (a block has the unknown compression ", int{compression}, ")");
  }
}

}  // namespace

bool has_table_magic(std::string_view bytes) { return bytes.ends_with(kMagic); }

void read_table(std::string_view table, const TableVisitor& visit) {
  if (table.size() < kFooterSize + kTrailerSize || !has_table_magic(table)) {
    malformed("the file is cut off or is no checkpoint: it does not end with a table's footer");
  }
  std::optional<std::string> previous_key;
  const TableVisitor visit_in_order = [&](std::string_view key, std::string_view value) {
    if (previous_key && key <= *previous_key) malformed("the key ", quote(key), " is repeated or out of order");
    previous_key = key;
    visit(key, value);
  };
  std::string_view footer = table.substr(table.size() - kFooterSize);
  take_block_handle(footer);  // Of the metaindex, which TensorFlow leaves empty.
  std::uint64_t end_of_previous = 0;
  visit_block(table, take_block_handle(footer), [&](std::string_view /*last_key*/, std::string_view value) {
    const BlockHandle handle = take_block_handle(value);
    if (handle.offset < end_of_previous) malformed("the table's blocks overlap");
    visit_block(table, handle, visit_in_order);
    end_of_previous = handle.offset + handle.size + kTrailerSize;
  });
}

}  // namespace weightmap::converter::tensorflow
