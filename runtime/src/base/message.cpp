#include "runtime/src/base/message.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <system_error>

#include "runtime/src/base/utf8.h"

namespace weightmap {
namespace {

// The length of the printable UTF-8 character that starts `text`, or 0 if there is none.
std::size_t printable_length(std::string_view text) {
  const Utf8Sequence sequence = read_utf8(text);
  const std::uint32_t point = sequence.code_point;
  const bool control = point < 0x20 || (point >= 0x7F && point < 0xA0);
  const bool reorders_text = (point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
  return !sequence.is_valid() || control || reorders_text ? 0 : sequence.length;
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
