#include "converter/src/source/source.h"

#include <memory>

namespace weightmap::converter {

std::vector<std::byte> read_all(const ByteStream& stream) {
  std::vector<std::byte> bytes;
  stream([&](std::span<const std::byte> piece) { bytes.insert(bytes.end(), piece.begin(), piece.end()); });
  return bytes;
}

ByteStream stream_of(std::vector<std::byte> bytes) {
  return [owned = std::make_shared<const std::vector<std::byte>>(std::move(bytes))](const ByteSink& sink) {
    sink(*owned);
  };
}

Attachment text_attachment(std::string name, std::string_view text) {
  const auto bytes = std::as_bytes(std::span<const char>(text));
  return {std::move(name), text.size(), stream_of({bytes.begin(), bytes.end()})};
}

}  // namespace weightmap::converter
