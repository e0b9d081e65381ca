// What TensorFlow's string operations take for whitespace, whatever the locale.
#pragma once

#include <array>
#include <string_view>

namespace weightmap::executor {

/// A table, since comparisons would compile to branches.
inline constexpr std::array<bool, 256> kWhitespace = [] {
  std::array<bool, 256> table{};
  for (const char byte : std::string_view(" \t\n\v\f\r")) table[static_cast<unsigned char>(byte)] = true;
  return table;
}();

constexpr bool is_whitespace(char byte) { return kWhitespace[static_cast<unsigned char>(byte)]; }

constexpr std::string_view without_leading_whitespace(std::string_view text) {
  while (!text.empty() && is_whitespace(text.front())) text.remove_prefix(1);
  return text;
}

}  // namespace weightmap::executor
