// Values from text and back.
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "converter/src/io/decimal.h"
#include "converter/src/io/json/json.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::json {
namespace {

// Bounds memory, since a value takes 40 bytes or more from as little as two of text. Real files reach kMaxSize first.
constexpr std::size_t kMaxValues = 16'000'000;

/// Numbers arrive as text, because RapidJSON 1.1's own exact conversion misreads some and can run out of bounds.
Value number_from(std::string_view text) {
  const char* const end = text.data() + text.size();
  std::int64_t integer = 0;
  if (const auto read = std::from_chars(text.data(), end, integer); read.ec == std::errc() && read.ptr == end) {
    return integer;
  }
  return parse_double(text).value_or(std::numeric_limits<double>::quiet_NaN());
}

class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  bool Null() { return add({}); }
  bool Bool(bool value) { return add(value); }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool) { return add(number_from({text, size})); }
  bool String(const char* text, rapidjson::SizeType size, bool) { return add(std::string(text, size)); }
  bool Key(const char* text, rapidjson::SizeType size, bool) {
    open_.back().as_object().push_back({std::string(text, size), {}});
    return true;
  }
  bool StartObject() { return open(Object()); }
  bool StartArray() { return open(Array()); }
  bool EndObject(rapidjson::SizeType) { return close(); }
  bool EndArray(rapidjson::SizeType) { return close(); }

  [[nodiscard]] bool is_full() const { return count_ > kMaxValues; }
  Value take_result() { return std::move(result_); }

 private:
  bool open(Value container) {
    open_.push_back(std::move(container));
    return open_.size() <= kMaxDepth;
  }

  bool close() {
    Value container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  bool add(Value value) {
    if (++count_ > kMaxValues) return false;
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().is_array()) {
      open_.back().as_array().push_back(std::move(value));
    } else {
      open_.back().as_object().back().value = std::move(value);
    }
    return true;
  }

  std::vector<Value> open_;
  Value result_;
  std::size_t count_ = 0;
};

using TextWriter = rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>,
                                     rapidjson::CrtAllocator, rapidjson::kWriteNanAndInfFlag>;

/// Stops adding to containers once `buffer` holds more than `enough`.
void write_value(const Value& value, TextWriter& writer, const rapidjson::StringBuffer& buffer, std::size_t enough) {
  const auto write_string = [&](const std::string& text) {
    writer.String(text.data(), static_cast<rapidjson::SizeType>(std::min(text.size(), enough)));
  };
  if (value.is_null()) {
    writer.Null();
  } else if (value.is_bool()) {
    writer.Bool(value.as_bool());
  } else if (value.is_integer()) {
    writer.Int64(value.as_integer());
  } else if (value.is_number()) {
    writer.Double(value.as_number());
  } else if (value.is_string()) {
    write_string(value.as_string());
  } else if (value.is_array()) {
    writer.StartArray();
    for (const Value& item : value.as_array()) {
      if (buffer.GetSize() > enough) break;
      write_value(item, writer, buffer, enough);
    }
    writer.EndArray();
  } else {
    writer.StartObject();
    for (const Member& member : value.as_object()) {
      if (buffer.GetSize() > enough) break;
      write_string(member.key);
      write_value(member.value, writer, buffer, enough);
    }
    writer.EndObject();
  }
}

std::string write_up_to(const Value& value, std::size_t enough) {
  rapidjson::StringBuffer buffer;
  TextWriter writer(buffer);
  write_value(value, writer, buffer, enough);
  return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace

Value parse(std::string_view bytes, std::string_view origin) {
  if (bytes.size() > kMaxSize) {
    fail(ErrorCode::limit_exceeded, origin, ": the JSON has ", bytes.size(), " bytes; the limit is ", kMaxSize);
  }
  std::string text = to_utf8(bytes);
  Builder builder;
  rapidjson::InsituStringStream stream(text.data());
  constexpr unsigned kFlags =
      rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (builder.is_full()) fail(ErrorCode::limit_exceeded, origin, ": the JSON has more than ", kMaxValues, " values");
  if (result.Code() == rapidjson::kParseErrorTermination) {
    fail(ErrorCode::limit_exceeded, origin, ": the JSON is nested more than ", kMaxDepth, " levels deep");
  }
  if (result.IsError()) {
    std::string_view reason = rapidjson::GetParseError_En(result.Code());
    if (reason.ends_with('.')) reason.remove_suffix(1);
    fail(ErrorCode::damaged, origin, ": invalid JSON at byte ", result.Offset(), " of ", text.size(), " (", reason,
         ")");
  }
  // The parser takes a zero byte for the end. Only padding may follow one.
  if (text.find_first_not_of('\0', stream.Tell()) != std::string::npos) {
    fail(ErrorCode::damaged, origin, ": invalid JSON at byte ", stream.Tell(), " (a zero byte)");
  }
  return builder.take_result();
}

std::string write(const Value& value) { return write_up_to(value, std::numeric_limits<std::size_t>::max()); }

std::string excerpt(const Value& value) {
  constexpr std::size_t kLength = 80;
  const std::string text = write_up_to(value, kLength);
  return text.size() <= kLength ? printable(text) : printable(text.substr(0, kLength)) + "...";
}

}  // namespace weightmap::converter::json
