#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/stringbuffer.h>

#include "converter/src/io/json/json.h"

namespace weightmap::converter::json {

std::string to_utf8(std::string_view bytes) {
  rapidjson::MemoryStream stream(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> units(stream);
  if (units.GetType() == rapidjson::kUTF8) return std::string(bytes.substr(units.HasBOM() ? 3 : 0));
  rapidjson::StringBuffer text;
  // `units` reads one unit ahead of `stream`, and gives zeros after the end.
  while (stream.Tell() < bytes.size() || units.Peek() != 0) {
    if (!rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(units, text)) {
      rapidjson::UTF8<>::Encode(text, U'\uFFFD');
    }
  }
  return {text.GetString(), text.GetSize()};
}

bool is_utf8(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  for (unsigned point = 0; stream.Tell() < text.size();) {
    if (!rapidjson::UTF8<>::Decode(stream, &point)) return false;
  }
  return true;
}

}  // namespace weightmap::converter::json
