#include "converter/src/io/npy_strings.h"

#include <rapidjson/encodings.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/src/base/message.h"
#include "runtime/src/base/utf8.h"

namespace weightmap::converter {
namespace {

constexpr std::uint32_t kEscapedBytes = 0xDC00;

struct OwnedStrings {
  std::vector<std::string> strings;
  std::vector<std::string_view> views;
};

struct Utf8Sink {
  using Ch = char;
  void Put(char byte) { text += byte; }

  std::string text;
};

std::string from_code_points(std::span<const std::byte> cell, bool big_endian, std::string_view where) {
  Utf8Sink sink;
  for (std::size_t offset = 0; offset < cell.size(); offset += sizeof(std::uint32_t)) {
    std::uint32_t point = 0;
    std::memcpy(&point, &cell[offset], sizeof point);
    if (big_endian) point = __builtin_bswap32(point);
    if (point >= kEscapedBytes + 0x80 && point <= kEscapedBytes + 0xFF) {
      sink.Put(static_cast<char>(point - kEscapedBytes));
    } else if (point > kLastCodePoint || (point >= 0xD800 && point <= 0xDFFF)) {
      fail(ErrorCode::damaged, where, ": a string holds the code point ", point, ", which is no character");
    } else {
      rapidjson::UTF8<>::Encode(sink, point);
    }
  }
  return std::move(sink.text);
}

void to_code_points(std::string_view text, std::vector<std::uint32_t>& points) {
  points.clear();
  while (!text.empty()) {
    const Utf8Sequence next = read_utf8(text);
    points.push_back(next.is_valid() ? next.code_point : kEscapedBytes + static_cast<unsigned char>(text[0]));
    text.remove_prefix(next.is_valid() ? next.length : 1);
  }
}

}  // namespace

NamedArray decode_strings(const NpyHeader& header, std::span<const std::byte> cells, std::string_view where) {
  const auto owner = std::make_shared<OwnedStrings>();
  const std::size_t unit = header.code_points ? sizeof(std::uint32_t) : 1;
  for (; !cells.empty(); cells = cells.subspan(header.cell_size)) {
    std::string_view cell(reinterpret_cast<const char*>(cells.data()), header.cell_size);
    cell = cell.substr(0, (cell.find_last_not_of('\0') + unit) / unit * unit);
    owner->strings.push_back(header.code_points ? from_code_points(cells.first(cell.size()), header.big_endian, where)
                                                : std::string(cell));
  }
  owner->views = string_views(owner->strings);
  return {"", ArrayView(owner->views, header.shape), owner};
}

void write_string_npy(const ArrayView& strings, std::string_view where, const ByteSink& sink) {
  std::vector<std::uint32_t> cell;
  std::size_t width = 1;
  for (const std::string_view text : strings.values<std::string_view>()) {
    if (text.ends_with('\0')) {
      fail(ErrorCode::unsupported, where, ": the string ", quote(text),
           " ends with a NUL, which a NumPy array cannot hold; JSON keeps it");
    }
    to_code_points(text, cell);
    width = std::max(width, cell.size());
  }
  const std::string header = make_npy_header(concat("<U", width), strings.shape());
  sink(std::as_bytes(std::span(header)));
  constexpr std::size_t kPointsInAPiece = std::size_t{1} << 16;
  std::vector<std::uint32_t> piece;
  for (const std::string_view text : strings.values<std::string_view>()) {
    to_code_points(text, cell);
    cell.resize(width);
    piece.insert(piece.end(), cell.begin(), cell.end());
    if (piece.size() < kPointsInAPiece) continue;
    sink(std::as_bytes(std::span(piece)));
    piece.clear();
  }
  if (!piece.empty()) sink(std::as_bytes(std::span(piece)));
}

}  // namespace weightmap::converter
