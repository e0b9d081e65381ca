#include "runtime/src/container/header_check.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/src/base/failed_download.h"
#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap {
namespace {

[[noreturn]] void fail_on_foreign_file(std::span<const std::byte> start, std::string_view path) {
  const std::string name = printable(path);
  if (const auto diagnosis = diagnose_failed_download(start)) fail(ErrorCode::damaged, name, ": ", *diagnosis);

  const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
  // The first byte may have become up to three, as U+FFFD does in UTF-8.
  if (text.substr(0, 6).find("WMP") != std::string_view::npos) {
    fail(ErrorCode::damaged, name,
         ": the signature is damaged, as by a transfer in text mode; copy the file as binary");
  }
  if (text.starts_with("\x89HDF") || text.starts_with("PK\x03\x04")) {
    fail(ErrorCode::unsupported, name, ": this is ", text[0] == 'P' ? "a zip archive" : "an HDF5 file",
         ", not a weightmap container; make one from it with 'weightmap convert'");
  }
  fail(ErrorCode::unsupported, name,
       ": not a weightmap container (it lacks the signature); if it is a model, make one with 'weightmap convert'");
}

void check_version(const schema::Header& header, std::string_view path) {
  if (header.format_version == 0) fail(ErrorCode::damaged, printable(path), ": the header gives format version 0");
  if (header.format_version > schema::kFormatVersion) {
    fail(ErrorCode::unsupported, printable(path), ": format version ", header.format_version,
         " needs a newer weightmap; this one reads version ", schema::kFormatVersion);
  }
  if (const std::uint64_t unknown = header.required_features & ~schema::kKnownRequiredFeatures) {
    fail(ErrorCode::unsupported, printable(path), ": required feature ", std::countr_zero(unknown),
         " needs a newer weightmap");
  }
}

void check_sizes(const schema::Header& header, std::uint64_t file_size, std::string_view path) {
  if (file_size < header.file_size) {
    fail(ErrorCode::damaged, printable(path), ": the file is cut off: expected ", header.file_size, " bytes, found ",
         file_size);
  }
  if (file_size > header.file_size) {
    fail(ErrorCode::damaged, printable(path), ": the file has extra bytes at its end: expected ", header.file_size,
         " bytes, found ", file_size);
  }
  if (header.index_size > schema::kMaxIndexSize) {
    fail(ErrorCode::limit_exceeded, printable(path), ": the index has ", header.index_size, " bytes; the limit is ",
         schema::kMaxIndexSize);
  }
  if (header.index_offset < sizeof header || !range_fits(header.index_offset, header.index_size, file_size)) {
    fail(ErrorCode::damaged, printable(path), ": the index (", header.index_size, " bytes at ", header.index_offset,
         ") does not lie between the header and the end of the file at ", file_size);
  }
  if (header.index_offset % 8 != 0) {
    fail(ErrorCode::damaged, printable(path), ": the index is at ", header.index_offset, ", not at a multiple of 8");
  }
}

}  // namespace

schema::Header check_header(std::span<const std::byte> start, std::uint64_t file_size, std::string_view path) {
  const std::size_t compared = std::min(start.size(), schema::kMagic.size());
  if (start.empty() || std::memcmp(start.data(), schema::kMagic.data(), compared) != 0) {
    fail_on_foreign_file(start, path);
  }
  schema::Header header{};
  if (start.size() < sizeof header) {
    fail(ErrorCode::damaged, printable(path), ": the file is cut off: the header alone has ", sizeof header,
         " bytes, found ", start.size());
  }
  std::memcpy(&header, start.data(), sizeof header);
  // Every version keeps this checksum in place, so that damage is never mistaken for a newer format.
  if (hash_bytes(start.first(offsetof(schema::Header, header_hash))) != header.header_hash) {
    fail(ErrorCode::damaged, printable(path), ": the header is damaged: it does not match its checksum");
  }
  check_version(header, path);
  check_sizes(header, file_size, path);
  return header;
}

}  // namespace weightmap
