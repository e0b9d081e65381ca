#include "runtime/src/container/container.h"

#include <algorithm>
#include <array>

#include "runtime/src/base/failed_download.h"
#include "runtime/src/base/message.h"
#include "runtime/src/container/header_check.h"
#include "runtime/src/container/plan_fetch.h"
#include "runtime/src/system/file.h"

namespace weightmap {
namespace {

constexpr std::string_view kBufferName = "<buffer>";

// Read rather than mapped, so that a wrong file is refused before any of it is mapped or copied.
schema::Header read_header(const sys::File& file) {
  std::array<std::byte, kDownloadProbeSize> buffer;
  const auto start = std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), file.status().size));
  file.read(0, start);
  return check_header(start, file.status().size, file.path());
}

Index map_index(const Storage& storage, const schema::Header& header) {
  storage.map({header.index_offset, header.index_size});
  return {storage.bytes(), header, storage.path()};
}

schema::Header check_buffer(std::span<const std::byte> bytes) {
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % 8 != 0) {
    fail(ErrorCode::invalid_argument, kBufferName, ": a container in memory must start at a multiple of 8 bytes");
  }
  return check_header(bytes.first(std::min(bytes.size(), kDownloadProbeSize)), bytes.size(), kBufferName);
}

}  // namespace

Container::Container(const sys::File& file, Paging paging)
    : header_(read_header(file)),
      storage_(file, paging == Paging::read ? Storage::Kind::copied : Storage::Kind::mapped),
      index_(map_index(storage_, header_)) {
  if (paging == Paging::background) storage_.fetch_ahead(plan_fetch(index_), file);
  if (paging == Paging::prefault) storage_.prefetch(storage_.whole());
  if (paging == Paging::lock) storage_.lock();
}

Container::Container(std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
    : header_(check_buffer(bytes)),
      storage_(bytes, std::move(owner), kBufferName),
      index_(bytes, header_, kBufferName) {}

}  // namespace weightmap
