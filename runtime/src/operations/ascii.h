// What TensorFlow's string operations take for whitespace, whatever the locale.
#pragma once

#include <string_view>

namespace weightmap::executor {

constexpr bool is_whitespace(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

constexpr std::string_view without_leading_whitespace(std::string_view text) {
  while (!text.empty() && is_whitespace(text.front())) text.remove_prefix(1);
  return text;
}

}  // namespace weightmap::executor
