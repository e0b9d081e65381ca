#include "runtime/src/container/verify.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "runtime/src/container/container.h"

namespace weightmap {
namespace {

// A hashed range of the file.
struct Part {
  std::string_view kind;
  std::optional<std::string_view> name;
  ByteRange range;
  std::uint64_t hash;

  [[nodiscard]] std::string label() const { return name ? concat(kind, ' ', quote(*name)) : std::string(kind); }
};

// Reads forward through a range, fetching a step at a time: a failed read is then an error rather than a signal,
// and a file larger than memory is read only once.
class Scanner {
 public:
  Scanner(const Storage& storage, ByteRange range) : storage_(storage), fetched_(range.offset), end_(range.end()) {}

  std::uint64_t hash(ByteRange range) {
    if (range.size <= kStep) return hash_bytes(fetch(range));
    Hasher hasher;
    for (const ByteRange step : split(range, kStep)) hasher.update(fetch(step));
    return hasher.digest();
  }

  void expect_zeros(ByteRange range) {
    for (const ByteRange step : split(range, kStep)) {
      const auto bytes = fetch(step);
      const auto found = std::find_if(bytes.begin(), bytes.end(), [](std::byte byte) { return byte != std::byte{0}; });
      if (found != bytes.end()) {
        fail(ErrorCode::damaged, printable(storage_.path()), ": the padding is damaged: byte ",
             step.offset + static_cast<std::uint64_t>(found - bytes.begin()), " is not zero");
      }
    }
  }

 private:
  static constexpr std::uint64_t kStep = std::uint64_t{64} << 20;

  std::span<const std::byte> fetch(ByteRange range) {
    while (fetched_ < range.end()) {
      const ByteRange step{fetched_, std::min(kStep - fetched_ % kStep, end_ - fetched_)};
      storage_.prefetch(step);
      fetched_ = step.end();
    }
    return storage_.bytes(range);
  }

  const Storage& storage_;
  std::uint64_t fetched_;
  std::uint64_t end_;
};

Part tensor_part(const Index& index, std::size_t position) {
  const schema::TensorEntry& entry = index.entry(position);
  return {position < index.tensor_count() ? "tensor" : "derived tensor",
          index.text(entry.name()),
          {entry.offset(), entry.size()},
          entry.hash()};
}

std::vector<Part> parts_in_file_order(const Container& container) {
  const schema::Header& header = container.header();
  std::vector<Part> parts = {
      {"the header", {}, {0, sizeof header}, hash_bytes(std::as_bytes(std::span(&header, 1)))},
      {"the index", {}, {header.index_offset, header.index_size}, header.index_hash},
  };
  for (std::size_t position = 0; position < container.entry_count(); ++position) {
    parts.push_back(tensor_part(container.index(), position));
  }
  if (const auto* attachments = container.index().root().attachments()) {
    for (const schema::Attachment* entry : *attachments) {
      parts.push_back({"attachment", view_of(*entry->name()), {entry->offset(), entry->size()}, entry->hash()});
    }
  }
  std::stable_sort(parts.begin(), parts.end(), [](const Part& left, const Part& right) {
    return std::tie(left.range.offset, left.range.size) < std::tie(right.range.offset, right.range.size);
  });
  return parts;
}

[[noreturn]] void report(const Storage& storage, const Part& first, std::size_t count) {
  fail(ErrorCode::damaged, printable(storage.path()), ": ", first.label(), " is damaged: its ", first.range.size,
       " bytes at ", first.range.offset, " do not match their checksum",
       count > 1 ? concat(" (nor do those of ", count - 1, " more)") : "");
}

}  // namespace

void verify_tensor(const Container& container, std::size_t position) {
  const Part part = tensor_part(container.index(), position);
  if (Scanner(container.storage(), part.range).hash(part.range) != part.hash) report(container.storage(), part, 1);
}

void verify_container(const Container& container) {
  const Storage& storage = container.storage();
  // Fails cleanly if the file has shrunk to less than its index.
  storage.prefetch({container.header().index_offset, container.header().index_size});
  const std::vector<Part> parts = parts_in_file_order(container);

  Scanner scanner(storage, storage.whole());
  std::vector<const Part*> damaged;
  const Part* last = nullptr;  // The latest part that takes any bytes.
  std::uint64_t last_hash = 0;
  for (const Part& part : parts) {
    if (part.range.size > 0 && (last == nullptr || part.range != last->range)) {
      const std::uint64_t covered = last != nullptr ? last->range.end() : 0;
      if (last != nullptr && part.range.offset < covered) {
        fail(ErrorCode::damaged, printable(storage.path()), ": ", part.label(), " overlaps ", last->label());
      }
      scanner.expect_zeros({covered, part.range.offset - covered});
      last = &part;
      last_hash = scanner.hash(part.range);
    }
    if (part.hash != (part.range.size > 0 ? last_hash : hash_bytes({}))) damaged.push_back(&part);
  }
  if (!damaged.empty()) report(storage, *damaged.front(), damaged.size());
  const std::uint64_t covered = last != nullptr ? last->range.end() : 0;
  scanner.expect_zeros({covered, storage.whole().size - covered});
}

}  // namespace weightmap
