#include "runtime/src/base/message.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <system_error>

namespace weightmap {
namespace {

// The length of the printable UTF-8 character that starts `text`, or 0 if there is none.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  std::uint32_t point = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0) != 0x80) return 0;
    point = point << 6 | (next & 0x3FU);
  }
  // Below these a form is overlong or, for two bytes, a C1 control.
  constexpr std::array<std::uint32_t, 3> kSmallest = {0xA0, 0x800, 0x10000};
  const bool surrogate = point >= 0xD800 && point <= 0xDFFF;
  const bool reorders_text = (point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
  return point < kSmallest[length - 2] || point > 0x10FFFF || surrogate || reorders_text ? 0 : length;
}

ErrorCode code_for(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR:
      return ErrorCode::not_found;
    case EACCES:
    case EPERM:
    case EROFS:
      return ErrorCode::permission_denied;
    case ENOMEM:
      return ErrorCode::limit_exceeded;
    default:
      return ErrorCode::io;
  }
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    std::size_t length = printable_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      const auto byte = static_cast<unsigned char>(text[0]);
      result += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
      length = 1;
    }
    text.remove_prefix(length);
  }
  return result;
}

std::string quote(std::string_view name) {
  constexpr std::size_t kLongest = 300;
  return concat('\'', printable(name.substr(0, kLongest)), name.size() > kLongest ? "...'" : "'");
}

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text = "(";
  for (const std::int64_t length : shape) {
    if (text.size() > 1) text += ", ";
    text += length < 0 ? "?" : std::to_string(length);
  }
  return text + (shape.size() == 1 ? ",)" : ")");
}

void append_part(std::string& text, std::string_view part) { text += part; }

void append_part(std::string& text, double part) {
  std::array<char, 32> digits{};
  constexpr int kFloatDigits = 9;  // Enough to tell any two floats apart.
  text.append(
      digits.data(),
      std::to_chars(digits.data(), digits.data() + digits.size(), part, std::chars_format::general, kFloatDigits).ptr);
}

void append_part(std::string& text, DType part) { text += dtype_name(part); }

void fail_system(int error_number, std::string_view path, std::string_view action) {
  fail(code_for(error_number), printable(path), ": cannot ", action, ": ",
       std::generic_category().message(error_number));
}

}  // namespace weightmap
