#include "converter/src/frontends/keras/calls/node_attributes.h"

#include <charconv>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/graph/refusal.h"
#include "runtime/src/base/ascii.h"

namespace weightmap::converter::lowering {
namespace {

/// Protobuf writes 64-bit integers as strings.
json::Value integer_of(const json::Value& saved) {
  if (!saved.is_string()) return saved.as_integer();
  const std::string& text = saved.as_string();
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (error != std::errc() || end != text.data() + text.size()) refuse(quote(text), " is no integer");
  return integer;
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  int bit_count = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    if (kDigits.find(digit) == std::string_view::npos) refuse(quote(text), " is not base64");
    bits = bits << 6 | kDigits.find(digit);
    bit_count += 6;
    if (bit_count >= 8) bytes += static_cast<char>(bits >> (bit_count -= 8));
  }
  return bytes;
}

std::string numpy_name(std::string_view type) {
  if (type == "DT_HALF") return "float16";
  if (type == "DT_FLOAT") return "float32";
  if (type == "DT_DOUBLE") return "float64";
  std::string name(type.substr(type.find('_') + 1));
  for (char& letter : name) letter = ascii_lower(letter);
  return name;
}

json::Value plain_value(const json::Value& attribute) {
  if (const json::Value* integer = attribute.find("i")) return integer_of(*integer);
  if (const json::Value* number = attribute.find("f")) return *number;
  if (const json::Value* truth = attribute.find("b")) return *truth;
  if (const json::Value* bytes = attribute.find("s")) return from_base64(bytes->as_string());
  if (const json::Value* type = attribute.find("type")) return numpy_name(type->as_string());
  if (attribute["list"] == json::Object()) return {};
  json::Array integers;
  for (const json::Value& item : attribute.at("list").at("i").as_array()) integers.push_back(integer_of(item));
  return integers;
}

}  // namespace

json::Object node_attributes(const json::Value& node_def) {
  json::Object attributes;
  if (!node_def.contains("attr")) return attributes;
  for (const auto& [key, attribute] : node_def["attr"].as_object()) {
    const bool restates = keras::is_one_of(
        key, "T N Index SrcT Tidx Tshape Tperm Tpaddings Tmultiples Tdim Tindices Tparams Taxis Tlen index_type");
    if (!restates && !key.empty() && key.front() != '_') attributes.push_back({key, plain_value(attribute)});
  }
  return attributes;
}

}  // namespace weightmap::converter::lowering
