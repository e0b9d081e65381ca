#include "runtime/src/container/index.h"

#include <weightmap/dtype.h>

#include <algorithm>

#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap {
namespace {

template <typename... Parts>
[[noreturn]] void malformed(std::string_view path, const Parts&... parts) {
  fail(ErrorCode::damaged, printable(path), ": the index is malformed: ", parts...);
}

const schema::Index* checked_root(std::span<const std::byte> file, const schema::Header& header,
                                  std::string_view path) {
  const auto bytes = file.subspan(header.index_offset, header.index_size);
  if (hash_bytes(bytes) != header.index_hash) {
    fail(ErrorCode::damaged, printable(path), ": the index is damaged: it does not match its checksum");
  }
  constexpr std::size_t kRootAndIdentifier = 8;
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (bytes.size() < kRootAndIdentifier || !schema::VerifyIndexBuffer(verifier)) {
    malformed(path, "it is not a valid FlatBuffer with the identifier WMIX");
  }
  return schema::GetIndex(bytes.data());
}

// The verifier checks the alignment of a vector's length, but not that of its elements.
template <typename Element, typename Vector>
std::span<const Element> elements(const Vector* vector, std::string_view field, std::string_view path,
                                  std::size_t alignment = alignof(Element)) {
  if (vector == nullptr || vector->size() == 0) return {};
  if (reinterpret_cast<std::uintptr_t>(vector->Data()) % alignment != 0) {
    malformed(path, "'", field, "' is not at a multiple of ", alignment, " bytes");
  }
  return {reinterpret_cast<const Element*>(vector->Data()), vector->size()};
}

void check_range(std::string_view kind, std::string_view name, std::uint64_t offset, std::uint64_t size,
                 std::uint64_t file_size, std::string_view path) {
  if (!range_fits(offset, size, file_size)) {
    malformed(path, kind, quote(name), " (", size, " bytes at ", offset, ") passes the end of the file at ", file_size);
  }
}

// If many entries shared one long text, a small file would list as terabytes.
void check_text_sizes(const schema::Index& index, std::uint64_t source_name_bytes, std::uint64_t index_size,
                      std::string_view path) {
  std::uint64_t total = source_name_bytes;
  if (const auto* metadata = index.metadata()) {
    for (const schema::Metadata* entry : *metadata)
      total += std::uint64_t{entry->key()->size()} + entry->value()->size();
  }
  if (const auto* attachments = index.attachments()) {
    for (const schema::Attachment* attachment : *attachments) total += attachment->name()->size();
  }
  if (total > index_size) malformed(path, "its texts overlap: they add up to ", total, " bytes, in ", index_size);
}

}  // namespace

Index::Index(std::span<const std::byte> file, const schema::Header& header, std::string_view path)
    : root_(checked_root(file, header, path)),
      tensors_(elements<schema::TensorEntry>(root_->tensors(), "tensors", path)),
      derived_(elements<schema::TensorEntry>(root_->derived(), "derived", path)),
      by_name_(elements<std::uint32_t>(root_->by_name(), "by_name", path)),
      names_(elements<char>(root_->names(), "names", path)),
      dimensions_(elements<std::int64_t>(root_->dimensions(), "dimensions", path)),
      graph_(elements<std::byte>(root_->graph(), "graph", path, 8)) {
  if (entry_count() > schema::kMaxTensors) {
    fail(ErrorCode::limit_exceeded, printable(path), ": the index lists ", entry_count(), " tensors; the limit is ",
         schema::kMaxTensors);
  }
  std::uint64_t source_name_bytes = 0;
  for (std::size_t position = 0; position < entry_count(); ++position) {
    check_entry(position, file.size(), path);
    if (position < tensors_.size()) source_name_bytes += tensors_[position].source_name().size();
  }
  check_name_order(path);
  check_text_sizes(*root_, source_name_bytes, header.index_size, path);
  if (const auto* attachments = root_->attachments()) {
    for (const schema::Attachment* attachment : *attachments) {
      check_range("attachment ", view_of(*attachment->name()), attachment->offset(), attachment->size(), file.size(),
                  path);
    }
  }
}

void Index::check_entry(std::size_t position, std::uint64_t file_size, std::string_view path) const {
  const schema::TensorEntry& tensor = entry(position);
  for (const schema::Text* range : {&tensor.name(), &tensor.source_name()}) {
    if (!range_fits(range->start(), range->size(), names_.size())) {
      malformed(path, "a name of tensor ", position, " lies outside 'names'");
    }
    if (range->size() > schema::kMaxNameLength) {
      fail(ErrorCode::limit_exceeded, printable(path), ": a name of tensor ", position, " has ", range->size(),
           " bytes; the limit is ", schema::kMaxNameLength);
    }
  }
  const std::string_view name = text(tensor.name());
  if (tensor.rank() > schema::kMaxRank) {
    fail(ErrorCode::limit_exceeded, printable(path), ": tensor ", quote(name), " has ", tensor.rank(),
         " axes; the limit is ", schema::kMaxRank);
  }
  if (!range_fits(tensor.shape_start(), tensor.rank(), dimensions_.size())) {
    malformed(path, "the shape of tensor ", quote(name), " lies outside 'dimensions'");
  }
  if (tensor.layout() > schema::Layout::MAX ||
      (tensor.layout() != schema::Layout::row_major && tensor.dtype() > schema::DType::MAX)) {
    fail(ErrorCode::unsupported, printable(path), ": tensor ", quote(name), " has layout ",
         static_cast<int>(tensor.layout()), ", which needs a newer weightmap");
  }

  const auto dtype = static_cast<DType>(tensor.dtype());
  // Its elements would be pointers of the file's choosing.
  if (dtype == DType::string) malformed(path, "tensor ", quote(name), " is of string, which only a port can be");
  const std::size_t element_size = dtype_size(dtype);
  auto size = byte_size(shape(tensor), std::max<std::size_t>(element_size, 1));
  if (!size) malformed(path, "tensor ", quote(name), " has a negative length or too many elements");
  if ((dtype == DType::qint8) == (tensor.layout() == schema::Layout::row_major)) {
    malformed(path, "tensor ", quote(name), " is ", dtype, ", which cannot have layout ",
              static_cast<int>(tensor.layout()));
  }
  if (dtype == DType::qint8) {
    if (*size == 0 || *size > schema::QuantizedLayout::kMostElements || tensor.row_axes() > tensor.rank()) {
      malformed(path, "tensor ", quote(name), " of shape ", shape_text(shape(tensor)), " makes no matrix of ", dtype);
    }
    size = quantized_layout(tensor).size();
  }
  // The size of a later release's dtype cannot be checked, but its bytes can still be handed out.
  if (element_size != 0 && *size != tensor.size()) {
    malformed(path, "tensor ", quote(name), " is ", dtype, " ", shape_text(shape(tensor)), ": expected ", *size,
              " bytes, found ", tensor.size());
  }
  check_range("tensor ", name, tensor.offset(), tensor.size(), file_size, path);
  if (tensor.offset() % schema::kDataAlignment != 0) {
    malformed(path, "tensor ", quote(name), " is at ", tensor.offset(), ", not at a multiple of ",
              schema::kDataAlignment);
  }
}

// Strictly rising names also prove that `by_name` lists each tensor once.
void Index::check_name_order(std::string_view path) const {
  if (by_name_.size() != tensors_.size()) {
    malformed(path, "'by_name' has ", by_name_.size(), " entries for ", tensors_.size(), " tensors");
  }
  std::optional<std::string_view> previous;
  std::uint64_t compared = 0;
  for (const std::uint32_t position : by_name_) {
    if (position >= tensors_.size()) malformed(path, "'by_name' lists tensor ", position, " of ", tensors_.size());
    const std::string_view name = text(tensors_[position].name());
    if (const int order = previous ? previous->compare(name) : -1; order >= 0) {
      malformed(path, order == 0 ? "two tensors are named " : "'by_name' is out of order at ", quote(name));
    }
    // Names that overlapped could make this loop take far longer than the index is large.
    compared += name.size();
    if (compared > names_.size()) malformed(path, "the names of different tensors overlap");
    previous = name;
  }
}

std::optional<std::size_t> Index::find(std::string_view name) const noexcept {
  const auto name_at = [this](std::uint32_t position) { return text(tensors_[position].name()); };
  const auto found = std::partition_point(by_name_.begin(), by_name_.end(),
                                          [&](std::uint32_t position) { return name_at(position) < name; });
  if (found == by_name_.end() || name_at(*found) != name) return std::nullopt;
  return *found;
}

}  // namespace weightmap
