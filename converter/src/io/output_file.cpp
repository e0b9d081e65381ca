#include "converter/src/io/output_file.h"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "runtime/src/base/sizes.h"

namespace weightmap::converter {

OutputFile::OutputFile(const std::filesystem::path& path) : file_(path), buffer_(new std::byte[kBlockSize]) {}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), kBlockSize - buffered_);
    if (count == kBlockSize) {
      append(bytes.first(count));
    } else {
      std::memcpy(buffer_.get() + buffered_, bytes.data(), count);
      buffered_ += count;
      if (buffered_ == kBlockSize) flush();
    }
    bytes = bytes.subspan(count);
  }
}

void OutputFile::write_zeros(std::uint64_t count) {
  while (count > 0) {
    const std::size_t part = std::min<std::uint64_t>(count, kBlockSize - buffered_);
    std::memset(buffer_.get() + buffered_, 0, part);
    buffered_ += part;
    count -= part;
    if (buffered_ == kBlockSize) flush();
  }
}

void OutputFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  assert(range_fits(offset, bytes.size(), size()));
  if (offset < flushed_) {
    const std::size_t on_disk = std::min<std::uint64_t>(bytes.size(), flushed_ - offset);
    file_.write_at(offset, bytes.first(on_disk));
    bytes = bytes.subspan(on_disk);
    offset += on_disk;
  }
  if (!bytes.empty()) std::memcpy(buffer_.get() + (offset - flushed_), bytes.data(), bytes.size());
}

void OutputFile::commit() {
  flush();
  file_.commit();
}

void OutputFile::append(std::span<const std::byte> block) {
  file_.write_at(flushed_, block);
  // The disk then works while the next block is read, and little is left for the final sync.
  if (block.size() == kBlockSize) file_.start_writeback(flushed_, kBlockSize);
  flushed_ += block.size();
}

void OutputFile::flush() {
  append({buffer_.get(), buffered_});
  buffered_ = 0;
}

}  // namespace weightmap::converter
