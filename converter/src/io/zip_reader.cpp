#include "converter/src/io/zip_reader.h"

#include <zlib.h>

#include <algorithm>

#include "converter/src/io/zip_crc.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

constexpr std::size_t kPieceSize = InputFile::kPieceSize;

}  // namespace

ZipReader::ZipReader(const std::filesystem::path& path) : file_(path), members_(read_zip_directory(file_)) {}

const ZipMember* ZipReader::find(std::string_view name) const {
  // The last of equal names, as Python's zipfile takes.
  const auto found =
      std::find_if(members_.rbegin(), members_.rend(), [&](auto& member) { return member.name == name; });
  return found == members_.rend() ? nullptr : &*found;
}

void ZipReader::stream(const ZipMember& member, const ByteSink& sink) const {
  ZipMemberReader reader(*this, member);
  std::vector<std::byte> buffer(std::min<std::uint64_t>(member.size, kPieceSize));
  while (reader.remaining() > 0) {
    const auto piece = std::span(buffer).first(std::min<std::uint64_t>(reader.remaining(), buffer.size()));
    reader.read(piece);
    sink(piece);
  }
}

std::string ZipReader::read(const ZipMember& member, std::uint64_t limit) const {
  if (member.size > limit) {
    fail_in(ErrorCode::limit_exceeded, file_, member, concat("has ", member.size, " bytes; the limit is ", limit));
  }
  std::string text;
  stream(member, [&](auto piece) { text.append(reinterpret_cast<const char*>(piece.data()), piece.size()); });
  return text;
}

struct ZipMemberReader::Inflater {
  explicit Inflater(std::uint64_t compressed_size) : input(std::min<std::uint64_t>(compressed_size, kPieceSize)) {
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream); }

  z_stream stream{};
  std::vector<std::byte> input;
  std::uint64_t fetched = 0;
};

ZipMemberReader::ZipMemberReader(const ZipReader& archive, const ZipMember& member)
    : file_(archive.file()),
      member_(member),
      inflater_(member.stored ? nullptr : std::make_unique<Inflater>(member.compressed_size)) {}

ZipMemberReader::~ZipMemberReader() = default;

void ZipMemberReader::read(std::span<std::byte> bytes) {
  if (bytes.size() > remaining()) fail_member("is cut off");
  while (!bytes.empty()) {
    const auto piece = bytes.first(std::min(bytes.size(), kPieceSize));
    if (inflater_) {
      inflate_into(piece);
    } else {
      file_.read(member_.data_offset + position_, piece);
    }
    crc_ = zip_crc(crc_, piece);
    position_ += piece.size();
    bytes = bytes.subspan(piece.size());
  }
  if (remaining() == 0 && crc_ != member_.crc) fail_member("fails its CRC checksum; the file is damaged");
}

void ZipMemberReader::inflate_into(std::span<std::byte> bytes) {
  z_stream& stream = inflater_->stream;
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  while (stream.avail_out > 0) {
    if (stream.avail_in == 0) {
      const std::uint64_t unread = member_.compressed_size - inflater_->fetched;
      const auto piece = std::span(inflater_->input).first(std::min<std::uint64_t>(unread, inflater_->input.size()));
      file_.read(member_.data_offset + inflater_->fetched, piece);
      inflater_->fetched += piece.size();
      stream.next_in = reinterpret_cast<Bytef*>(piece.data());
      stream.avail_in = static_cast<uInt>(piece.size());
    }
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && (status != Z_STREAM_END || stream.avail_out > 0)) fail_member("has damaged compressed data");
  }
}

void ZipMemberReader::fail_member(std::string_view problem) const {
  fail_in(ErrorCode::damaged, file_, member_, problem);
}

}  // namespace weightmap::converter
