#include "converter/exchange/zip_reader.h"

#include <minizip/unzip.h>

#include <algorithm>

#include "converter/exchange/zip_crc.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap::converter {
namespace {

constexpr std::size_t kPieceSize = InputFile::kPieceSize;
constexpr std::uint64_t kLargestDeflateRatio = 1032;  // 258 bytes from two bits.

[[noreturn]] void fail_in(ErrorCode code, const InputFile& file, const ZipMember& member, std::string_view problem) {
  fail(code, file.label(), ": member ", quote(member.name), ' ', problem);
}

ZipMember current_member(unzFile archive, const InputFile& file) {
  unz_file_info64 info{};
  ZipMember member;
  int status = unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0);
  if (status == UNZ_OK) {
    member.name.resize(info.size_filename);
    status = unzGetCurrentFileInfo64(archive, &info, member.name.data(), member.name.size(), nullptr, 0, nullptr, 0);
  }
  if (status != UNZ_OK) fail(ErrorCode::damaged, file.label(), ": the zip directory is damaged");
  member.size = info.uncompressed_size;
  member.compressed_size = info.compressed_size;
  member.crc = static_cast<std::uint32_t>(info.crc);
  member.stored = info.compression_method == 0;
  if ((info.flag & 1) != 0) fail_in(ErrorCode::unsupported, file, member, "is encrypted");
  if (!member.stored && info.compression_method != Z_DEFLATED) {
    fail_in(ErrorCode::unsupported, file, member,
            concat("uses zip compression method ", info.compression_method, "; expected stored or deflated"));
  }

  if (unzOpenCurrentFile2(archive, nullptr, nullptr, /*raw=*/1) != UNZ_OK) {
    fail_in(ErrorCode::damaged, file, member, "has a damaged header");
  }
  member.data_offset = unzGetCurrentFileZStreamPos64(archive);
  unzCloseCurrentFile(archive);

  if (!range_fits(member.data_offset, member.compressed_size, file.size())) {
    fail_in(ErrorCode::damaged, file, member, "is cut off");
  }
  if (member.stored ? member.size != member.compressed_size
                    : member.size / kLargestDeflateRatio > member.compressed_size) {
    fail_in(ErrorCode::damaged, file, member,
            concat("claims ", member.size, " bytes, which its ", member.compressed_size, " cannot hold"));
  }
  return member;
}

// Members that share bytes are how a small archive expands without bound.
void refuse_overlaps(const std::vector<ZipMember>& members, const InputFile& file) {
  std::vector<std::pair<std::uint64_t, const ZipMember*>> starts;
  starts.reserve(members.size());
  for (const ZipMember& member : members) starts.emplace_back(member.data_offset, &member);
  std::sort(starts.begin(), starts.end());
  std::uint64_t end = 0;
  for (const auto& [start, member] : starts) {
    if (start < end) fail_in(ErrorCode::damaged, file, *member, "overlaps another");
    end = start + member->compressed_size;
  }
}

}  // namespace

ZipReader::ZipReader(const std::filesystem::path& path) : file_(path) {
  const std::string shown = printable(path.native());
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(path.c_str()), unzClose);
  unz_global_info64 directory{};
  if (!archive || unzGetGlobalInfo64(archive.get(), &directory) != UNZ_OK) {
    fail(ErrorCode::damaged, shown, ": the zip directory is missing or damaged; is the file cut off?");
  }
  if (directory.number_entry == 0) return;
  int status = unzGoToFirstFile(archive.get());
  // The end is minizip's to tell: it knows that a count of 65,535 may stand for more.
  for (std::uint64_t count = 1; status == UNZ_OK; ++count) {
    if (count > schema::kMaxTensors) {
      fail(ErrorCode::limit_exceeded, shown, ": has more than ", schema::kMaxTensors, " members");
    }
    ZipMember member = current_member(archive.get(), file_);
    if (!member.name.ends_with('/')) members_.push_back(std::move(member));
    status = unzGoToNextFile(archive.get());
    if (status == UNZ_BADZIPFILE && count >= directory.number_entry) status = UNZ_END_OF_LIST_OF_FILE;
  }
  if (status != UNZ_END_OF_LIST_OF_FILE) fail(ErrorCode::damaged, shown, ": the zip directory is damaged");
  refuse_overlaps(members_, file_);
}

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
