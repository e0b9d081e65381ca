#include "converter/src/readers/arrays/npz.h"

#include <algorithm>
#include <set>

#include "converter/src/io/npy_header.h"
#include "converter/src/io/npz_names.h"
#include "converter/src/source/element_streams.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

constexpr std::string_view kEnding = ".npy";

// Reads the whole member, so that its CRC is checked, and passes on the elements.
ByteStream elements_of(const std::shared_ptr<const ZipReader>& archive, const ZipMember& member,
                       const NpyHeader& header) {
  return [archive, &member, begin = header.data_offset, size = header.data_size](const ByteSink& sink) {
    std::uint64_t to_skip = begin;
    std::uint64_t to_pass = size;
    archive->stream(member, [&](std::span<const std::byte> piece) {
      const std::size_t skipped = std::min<std::uint64_t>(to_skip, piece.size());
      piece = piece.subspan(skipped, std::min<std::uint64_t>(to_pass, piece.size() - skipped));
      to_skip -= skipped;
      to_pass -= piece.size();
      if (!piece.empty()) sink(piece);
    });
  };
}

ByteStream transposed(ByteStream stream, const SourceTensor& tensor, const Probe& probe) {
  return [stream = std::move(stream), shape = tensor.shape, dtype = tensor.dtype,
          keep_alive = probe.keep_alive](const ByteSink& sink) {
    const std::vector<std::byte> stored = read_all([&](const ByteSink& collect) {
      stream([&](std::span<const std::byte> piece) {
        keep_alive();
        collect(piece);
      });
    });
    sink(from_fortran_order(stored, shape, dtype_size(dtype), keep_alive));
  };
}

}  // namespace

bool is_npz(const ZipReader& archive) {
  const auto& members = archive.members();
  return members.empty() ||
         std::any_of(members.begin(), members.end(), [](const auto& member) { return member.name.ends_with(kEnding); });
}

Source read_npz(const std::shared_ptr<const ZipReader>& archive, const Probe& probe) {
  Source source{.kind = "npz"};
  const std::string label = archive->file().label();
  std::set<std::string_view> seen;
  for (const ZipMember& member : archive->members()) {
    probe.keep_alive();
    if (!member.name.ends_with(kEnding) || member.name.starts_with("__MACOSX/")) {
      source.skipped.push_back(concat(member.name, " (not an array)"));
      continue;
    }
    if (!seen.insert(member.name).second) fail(ErrorCode::damaged, label, ": holds ", quote(member.name), " twice");
    const std::string key = tensor_name_of(member.name);
    ZipMemberReader reader(*archive, member);
    const NpyHeader header = read_npy_header([&](std::span<std::byte> bytes) { reader.read(bytes); }, member.size,
                                             concat(label, ": array ", quote(key)));
    if (!header.dtype) {
      source.skipped.push_back(concat(key, " (not numeric: ", header.description, ")"));
      continue;
    }
    SourceTensor tensor{.name = key, .source_name = key, .dtype = *header.dtype, .shape = header.shape};
    tensor.stream = elements_of(archive, member, header);
    if (header.big_endian) tensor.stream = from_big_endian(std::move(tensor.stream), tensor.dtype);
    if (header.fortran_order) tensor.stream = transposed(std::move(tensor.stream), tensor, probe);
    source.tensors.push_back(std::move(tensor));
  }
  return source;
}

}  // namespace weightmap::converter
