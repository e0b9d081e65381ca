#include "converter/src/io/json/json.h"

namespace weightmap::converter::json {
namespace {

using namespace std::string_view_literals;

constexpr char32_t kReplacement = 0xFFFD;

void append_utf8(std::string& text, char32_t point) {
  if (point < 0x80) {
    text += static_cast<char>(point);
    return;
  }
  const int followers = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> followers) | (point >> (6 * followers)));
  for (int i = followers - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3F));
}

std::string from_wide(std::string_view bytes, std::size_t width, bool big_endian) {
  const std::size_t count = bytes.size() / width;
  const auto unit = [&](std::size_t position) {
    char32_t value = 0;
    for (std::size_t i = 0; i < width; ++i) {
      value = value << 8 | static_cast<unsigned char>(bytes[position * width + (big_endian ? i : width - 1 - i)]);
    }
    return value;
  };
  std::string text;
  text.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    char32_t point = unit(i);
    if (i == 0 && point == 0xFEFF) continue;
    if (point >> 10 == 0xD800 >> 10 && i + 1 < count && unit(i + 1) >> 10 == 0xDC00 >> 10) {
      point = 0x10000 + ((point & 0x3FF) << 10 | (unit(++i) & 0x3FF));
    }
    append_utf8(text, point > 0x10FFFF || point >> 11 == 0xD800 >> 11 ? kReplacement : point);
  }
  return text;
}

}  // namespace

std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  if (bytes.size() >= 4) {
    // JSON starts with ASCII, so without a mark the zero bytes show the encoding.
    if (bytes.starts_with("\0\0"sv)) return from_wide(bytes, 4, true);
    if (bytes.substr(1, 3) == "\0\0\0"sv || bytes.starts_with("\xFF\xFE\0\0"sv)) return from_wide(bytes, 4, false);
    if (bytes[0] == 0 || bytes.starts_with("\xFE\xFF")) return from_wide(bytes, 2, true);
    if (bytes[1] == 0 || bytes.starts_with("\xFF\xFE")) return from_wide(bytes, 2, false);
  }
  return std::string(bytes);
}

}  // namespace weightmap::converter::json
