#include "tools/cli/server/protocol/json_document.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <array>
#include <charconv>

#include "tools/cli/server/http/message.h"

namespace weightmap::server {
namespace {

std::string_view kind_text(JsonKind kind) {
  constexpr std::array<std::string_view, 7> kTexts = {"null",     "true",   "false",    "a number",
                                                      "a string", "a list", "an object"};
  return kTexts[static_cast<std::size_t>(kind)];
}

// RapidJSON gives these functions their names.
class NodeRecorder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, NodeRecorder> {
 public:
  NodeRecorder(std::vector<JsonNode>& nodes, const char* text) : nodes_(nodes), text_(text) {}

  bool Null() { return add(JsonKind::null, text_, 0); }
  bool Bool(bool value) { return add(value ? JsonKind::yes : JsonKind::no, text_, 0); }
  bool RawNumber(const char* start, rapidjson::SizeType size, bool) { return add(JsonKind::number, start, size); }
  bool String(const char* start, rapidjson::SizeType size, bool) { return add(JsonKind::string, start, size); }
  bool StartArray() { return open(JsonKind::array); }
  bool EndArray(rapidjson::SizeType size) { return close(size); }
  bool StartObject() { return open(JsonKind::object); }
  bool EndObject(rapidjson::SizeType size) { return close(size); }

 private:
  bool add(JsonKind kind, const char* start, std::uint32_t size) {
    nodes_.push_back(JsonNode{static_cast<std::uint32_t>(start - text_), size, static_cast<std::uint32_t>(kind)});
    return true;
  }

  // The limit also bounds the reader's recursion.
  bool open(JsonKind kind) {
    if (depth_ == open_.size()) return false;
    open_[depth_++] = nodes_.size();
    return add(kind, text_, 0);
  }

  bool close(std::uint32_t size) {
    const std::size_t position = open_[--depth_];
    nodes_[position].place = static_cast<std::uint32_t>(nodes_.size() - position);
    nodes_[position].size = size;
    return true;
  }

  std::vector<JsonNode>& nodes_;
  const char* text_;
  std::array<std::size_t, kMaxJsonDepth> open_{};
  std::size_t depth_ = 0;
};

}  // namespace

JsonDocument::JsonDocument(std::string_view text) : text_(text) {
  if (text.size() > kMaxJsonBytes) refuse(Status::too_large, "JSON may have ", kMaxJsonBytes, " bytes");
  nodes_.reserve(text.size() / 8);
  NodeRecorder recorder(nodes_, text_.data());
  rapidjson::InsituStringStream stream(text_.data());
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag | rapidjson::kParseStopWhenDoneFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, recorder);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    bad_request("JSON Parse error: lists and objects may be nested ", kMaxJsonDepth, " deep");
  }
  if (result.IsError()) {
    bad_request("JSON Parse error: ", rapidjson::GetParseError_En(result.Code()), " at offset: ", result.Offset());
  }
  if (!root().is(JsonKind::object)) bad_request("expected a JSON object, found ", root().describe());
}

std::string JsonValue::describe() const {
  constexpr std::size_t kLongest = 40;
  if (!is(JsonKind::number) && !is(JsonKind::string)) return std::string(kind_text(kind()));
  const std::string start = concat(printable(text().substr(0, kLongest)), size() > kLongest ? "..." : "");
  return is(JsonKind::string) ? concat("the string '", start, '\'') : start;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  std::optional<JsonValue> found;
  if (!is(JsonKind::object)) return found;
  each_member([&](std::string_view name, JsonValue value) {
    if (name != key) return;
    if (found) bad_request("the key ", quote(key), " comes twice in one object");
    found = value;
  });
  return found;
}

std::optional<JsonValue> JsonValue::find(std::string_view key, JsonKind wanted) const {
  const std::optional<JsonValue> found = find(key);
  if (!found || found->is(JsonKind::null)) return std::nullopt;
  if (!found->is(wanted)) bad_request(quote(key), ": expected ", kind_text(wanted), ", found ", found->describe());
  return found;
}

JsonValue JsonValue::at(std::string_view key, JsonKind wanted) const {
  const std::optional<JsonValue> found = find(key, wanted);
  if (!found) bad_request("expected an object in which ", quote(key), " is ", kind_text(wanted));
  return *found;
}

std::optional<bool> JsonValue::flag(std::string_view key) const {
  const std::optional<JsonValue> found = find(key);
  if (!found || found->is(JsonKind::null)) return std::nullopt;
  if (!found->is(JsonKind::yes) && !found->is(JsonKind::no)) {
    bad_request(quote(key), ": expected true or false, found ", found->describe());
  }
  return found->is(JsonKind::yes);
}

std::uint64_t JsonValue::as_count(std::string_view what) const {
  if (is(JsonKind::number)) {
    std::uint64_t count = 0;
    const char* const end = text().data() + size();
    const std::from_chars_result read = std::from_chars(text().data(), end, count);
    if (read.ec == std::errc() && read.ptr == end) return count;
  }
  bad_request(what, ": expected a whole number from 0, found ", describe());
}

}  // namespace weightmap::server
