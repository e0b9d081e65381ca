#include <sys/mman.h>
#include <weightmap/npy.h>

#include <cerrno>
#include <optional>

#include "converter/src/io/expansion.h"
#include "converter/src/io/npy_header.h"
#include "converter/src/io/npy_strings.h"
#include "converter/src/io/npz_names.h"
#include "converter/src/io/npz_writer.h"
#include "converter/src/io/output_file.h"
#include "converter/src/io/zip_reader.h"
#include "runtime/src/base/message.h"
#include "schema/limits.h"

namespace weightmap {
namespace {

using converter::InputFile;
using converter::NpyHeader;
using ReadNext = std::function<void(std::span<std::byte>)>;

constexpr std::uint64_t kSmallestMapped = std::uint64_t{1} << 20;

NpyHeader read_usable_header(const ReadNext& read, std::uint64_t size, const std::string& where) {
  NpyHeader header = converter::read_npy_header(read, size, where);
  if (header.description.ends_with('O')) {
    fail(ErrorCode::unsupported, where, ": holds pickled Python objects, which are never loaded; save strings as ",
         "numpy.array(list(x), str), and numbers as x.astype(float)");
  }
  if (header.cell_size == 0) {
    fail(ErrorCode::unsupported, where, ": expected an array of numbers or strings, found the dtype ",
         quote(header.description));
  }
  if (header.shape.size() > schema::kMaxGraphRank) {
    fail(ErrorCode::limit_exceeded, where, ": has ", header.shape.size(), " axes; the limit is ",
         schema::kMaxGraphRank);
  }
  return header;
}

NamedArray read_data(const NpyHeader& header, const ReadNext& read, const std::string& where) {
  auto bytes = std::make_shared<std::vector<std::byte>>(header.data_size);
  read(*bytes);
  if (header.fortran_order) *bytes = converter::from_fortran_order(*bytes, header.shape, header.cell_size);
  if (!header.dtype) return converter::decode_strings(header, *bytes, where);
  if (header.big_endian) converter::swap_byte_order(*header.dtype, *bytes);
  return {"", ArrayView(*header.dtype, header.shape, *bytes), bytes};
}

// Nothing if its file system cannot map files.
std::optional<NamedArray> map_data(const InputFile& file, const NpyHeader& header) {
  const std::size_t size = file.size();
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED && errno == ENODEV) return std::nullopt;
  if (start == MAP_FAILED) fail_system(errno, file.path().native(), "map");
  const std::shared_ptr<void> owner(start, [size](void* mapping) { munmap(mapping, size); });
  const std::span data(static_cast<const std::byte*>(start) + header.data_offset, header.data_size);
  return NamedArray{"", ArrayView(header.dtype.value(), header.shape, data), owner};
}

NamedArray read_npy(const InputFile& file) {
  std::uint64_t offset = 0;
  const ReadNext read = [&](std::span<std::byte> bytes) {
    file.read(offset, bytes);
    offset += bytes.size();
  };
  const NpyHeader header = read_usable_header(read, file.size(), file.label());
  const bool usable_in_place =
      header.dtype && !header.big_endian && !header.fortran_order && header.data_offset % 16 == 0;
  auto mapped = usable_in_place && header.data_size >= kSmallestMapped ? map_data(file, header) : std::nullopt;
  return mapped ? std::move(*mapped) : read_data(header, read, file.label());
}

std::vector<NamedArray> read_npz(const std::filesystem::path& path) {
  const converter::ZipReader archive(path);
  std::uint64_t expanded = 0;
  for (const converter::ZipMember& member : archive.members()) {
    converter::check_expansion(expanded += member.size, archive.file().size(), archive.file().label());
  }
  std::vector<NamedArray> arrays;
  for (const converter::ZipMember& member : archive.members()) {
    converter::ZipMemberReader reader(archive, member);
    const ReadNext read = [&](std::span<std::byte> bytes) { reader.read(bytes); };
    const std::string where = concat(archive.file().label(), ": member ", quote(member.name));
    const NpyHeader header = read_usable_header(read, member.size, where);
    if (header.data_size != reader.remaining()) {  // The CRC is only checked at a member's end.
      fail(ErrorCode::damaged, where, ": has ", reader.remaining(), " bytes of data; expected ", header.data_size);
    }
    arrays.emplace_back(read_data(header, read, where)).name = converter::tensor_name_of(member.name);
  }
  return arrays;
}

void stream_npy(const ArrayView& array, const std::filesystem::path& path, const converter::ByteSink& sink) {
  if (array.dtype() == DType::string) return converter::write_string_npy(array, printable(path.native()), sink);
  const std::string header = converter::make_npy_header(array.dtype(), array.shape());
  sink(std::as_bytes(std::span(header)));
  sink(array.bytes());
}

}  // namespace

std::vector<NamedArray> read_arrays(const std::filesystem::path& path) {
  const InputFile file(path);
  converter::refuse_failed_download(file);
  if (file.size() >= 2 && file.read(0, 2) == "PK") return read_npz(path);
  return {read_npy(file)};
}

void write_npy(const std::filesystem::path& path, const ArrayView& array) {
  converter::OutputFile file(path);
  stream_npy(array, path, [&](std::span<const std::byte> piece) { file.write(piece); });
  file.commit();
}

void write_npz(const std::filesystem::path& path, std::span<const NamedArray> arrays) {
  converter::NpzWriter writer(path);
  for (const NamedArray& array : arrays) {
    writer.begin_member(array.name);
    stream_npy(array.view, path, [&](std::span<const std::byte> piece) { writer.write(piece); });
  }
  writer.commit();
}

}  // namespace weightmap
