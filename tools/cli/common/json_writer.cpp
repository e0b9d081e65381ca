#include "tools/cli/common/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

void append_escape(std::string& text, unsigned point) {
  std::array<char, 16> escape{};
  std::snprintf(escape.data(), escape.size(), "\\u%04x", point);
  text += escape.data();
}

// Appends the first character of `rest`, which is not ASCII, and returns its length.
std::size_t append_wide(std::string& text, std::string_view rest) {
  const auto byte = [&](std::size_t at) -> unsigned { return static_cast<unsigned char>(rest[at]); };
  const std::string_view character = rest.substr(0, byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : 2);
  if (printable(character) == character) {
    text += character;
  } else if (character.size() == 2 && byte(0) == 0xC2 && (byte(1) & 0xC0) == 0x80) {  // A C1 control.
    append_escape(text, byte(1));
  } else if (character.size() == 3 && byte(0) == 0xE2 && (byte(1) & 0xC0) == 0x80 && (byte(2) & 0xC0) == 0x80) {
    append_escape(text, 0x2000 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F));  // It reorders text.
  } else {
    append_escape(text, 0xDC00 | byte(0));
    return 1;
  }
  return character.size();
}

template <typename Float>
std::string shortest_text(Float number) {
  if (!std::isfinite(number)) return "null";
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ": ";
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  raw("\"");
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    std::size_t length = 1;
    if (byte >= 0x80) {
      length = append_wide(text_, text);
    } else if (byte < 0x20 || byte == 0x7F) {
      append_escape(text_, byte);
    } else {
      if (byte == '"' || byte == '\\') text_ += '\\';
      text_ += text[0];
    }
    text.remove_prefix(length);
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(float number) { return raw(shortest_text(number)); }

JsonWriter& JsonWriter::value(double number) { return raw(shortest_text(number)); }

JsonWriter& JsonWriter::raw(std::string_view json) {
  if (needs_comma_) text_ += ", ";
  text_ += json;
  needs_comma_ = true;
  return *this;
}

void JsonWriter::print() const {
  cli::print(text_);
  cli::print("\n");
}

JsonWriter& JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

}  // namespace weightmap::cli
