// The encodings that a request's bytes may come in.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tools/cli/server/http/message.h"

namespace weightmap::server {

/// The body without its Content-Encoding, gzip or deflate, in `storage` if it had one. Refuses more than `max_bytes`.
std::string_view decoded_body(const Request& request, std::size_t max_bytes, std::string& storage);

/// Line breaks are skipped, and the padding is optional. Nothing if it is not Base64.
std::optional<std::string> from_base64(std::string_view text);
std::string to_base64(std::string_view bytes);

/// With each %XX of a URL replaced. Refuses any other percent sign.
std::string percent_decoded(std::string_view text);

}  // namespace weightmap::server
