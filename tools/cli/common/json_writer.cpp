#include "tools/cli/common/json_writer.h"

#include <rapidjson/writer.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"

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
    append_escape(text, 0x2000 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F));  // A bidirectional control.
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

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    std::size_t length = 1;
    if (byte >= 0x80) {
      length = append_wide(json, text);
    } else if (byte < 0x20 || byte == 0x7F) {
      append_escape(json, byte);
    } else {
      if (byte == '"' || byte == '\\') json += '\\';
      json += text[0];
    }
    text.remove_prefix(length);
  }
  return json += '"';
}

// The stream that RapidJSON writes the brackets and separators to. It spaces them as Python's json.dumps does.
struct Punctuation {
  using Ch = char;
  void Put(char mark) {
    text += mark;
    if (mark == ',' || mark == ':') text += ' ';
  }
  void Flush() {}

  std::string text;
};

}  // namespace

struct JsonWriter::State {
  Punctuation stream;
  rapidjson::Writer<Punctuation> writer{stream};
};

JsonWriter::JsonWriter() : state_(std::make_unique<State>()) {}
JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::begin_object() {
  state_->writer.StartObject();
  return *this;
}

JsonWriter& JsonWriter::end_object() {
  state_->writer.EndObject();
  return *this;
}

JsonWriter& JsonWriter::begin_array() {
  state_->writer.StartArray();
  return *this;
}

JsonWriter& JsonWriter::end_array() {
  state_->writer.EndArray();
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) { return raw(json_string(text)); }
JsonWriter& JsonWriter::value(float number) { return raw(shortest_text(number)); }
JsonWriter& JsonWriter::value(double number) { return raw(shortest_text(number)); }

JsonWriter& JsonWriter::raw(std::string_view json) {
  // RapidJSON adds the separator. The text itself goes past the stream, which would space it too.
  state_->writer.RawValue("", 0, rapidjson::kStringType);
  state_->stream.text += json;
  return *this;
}

const std::string& JsonWriter::text() const { return state_->stream.text; }

void JsonWriter::print() const {
  cli::print(text());
  cli::print("\n");
}

}  // namespace weightmap::cli
