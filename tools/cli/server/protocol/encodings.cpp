#include "tools/cli/server/protocol/encodings.h"

#include <strings.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <memory>
#include <new>

namespace weightmap::server {
namespace {

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string inflated(std::string_view packed, std::size_t max_bytes) {
  constexpr int kEitherHeader = 32;  // gzip's or zlib's.
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ends(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string bytes;
  std::size_t size = 0;
  while (true) {
    if (size == bytes.size()) bytes.resize(std::min(2 * size + packed.size() + 1024, max_bytes + 1));
    stream.next_out = reinterpret_cast<Bytef*>(bytes.data() + size);
    stream.avail_out = static_cast<uInt>(bytes.size() - size);
    const int result = inflate(&stream, Z_NO_FLUSH);
    size = bytes.size() - stream.avail_out;
    if (size > max_bytes) {
      refuse(Status::too_large, "a request's body may have ", max_bytes,
             " bytes once it is decompressed; send fewer examples, or start the server with a larger --max-body");
    }
    if (result == Z_STREAM_END && stream.avail_in == 0) break;
    if (result == Z_STREAM_END) {
      inflateReset(&stream);  // gzip allows several members in a row.
    } else if (result != Z_OK) {
      bad_request("cannot decompress the body: ", stream.msg != nullptr ? stream.msg : "it is cut off");
    }
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

std::string_view decoded_body(const Request& request, std::size_t max_bytes, std::string& storage) {
  const auto is = [&](const char* name) { return ::strcasecmp(request.content_encoding.c_str(), name) == 0; };
  if (request.content_encoding.empty() || is("identity")) return request.body;
  if (!is("gzip") && !is("deflate")) {
    refuse(Status::unsupported_media_type, "Content-Encoding: expected gzip or deflate, found ",
           quote(request.content_encoding));
  }
  return storage = inflated(request.body, max_bytes);
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes;
  std::uint32_t bits = 0;
  unsigned held = 0;
  bool padded = false;
  for (const char letter : text) {
    padded = padded || letter == '=';
    if (letter == '=' || letter == '\n' || letter == '\r') continue;
    const std::size_t digit = kBase64Digits.find(letter);
    if (digit == std::string_view::npos || padded) return std::nullopt;
    bits = bits << 6 | static_cast<std::uint32_t>(digit);
    held += 6;
    if (held < 8) continue;
    held -= 8;
    bytes += static_cast<char>(bits >> held);
  }
  if (held == 6) return std::nullopt;
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < group.size() ? static_cast<std::uint8_t>(group[i]) : 0);
    for (std::size_t i = 0; i < 4; ++i) text += i <= group.size() ? kBase64Digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<std::uint8_t>(text[i]);
    if (byte == '%') {
      if (text.size() - i < 3 || std::from_chars(&text[i] + 1, &text[i] + 3, byte, 16).ptr != &text[i] + 3) {
        bad_request("the URL has a % without two hexadecimal digits after it: ", quote(text));
      }
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

}  // namespace weightmap::server
