// Reading UTF-8 one character at a time. Those who call it differ in what they make of an invalid one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weightmap {

inline constexpr std::uint32_t kLastCodePoint = 0x10FFFF;

/// A byte, and as many of the continuation bytes that it announces as are there.
struct Utf8Sequence {
  std::uint32_t code_point = 0;  ///< With zeros for the missing bits.
  std::size_t length = 1;
  bool complete = false;
  bool in_range = false;  ///< It is neither overlong nor past `kLastCodePoint`.

  /// Whether it is a character, or could start one.
  [[nodiscard]] bool is_allowed() const { return in_range && (code_point < 0xD800 || code_point > 0xDFFF); }
  [[nodiscard]] bool is_valid() const { return complete && is_allowed(); }
};

/// `text` must not be empty.
inline Utf8Sequence read_utf8(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true, true};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t announced = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  std::uint32_t point = lead & (0x7FU >> announced);
  std::size_t length = 1;
  for (; length < announced && length < text.size() && (text[length] & 0xC0) == 0x80; ++length) {
    point = point << 6 | (text[length] & 0x3F);
  }
  point <<= 6 * (announced - length);
  constexpr std::array<std::uint32_t, 3> kSmallest = {0x80, 0x800, 0x10000};
  return {point, length, length == announced, point >= kSmallest[announced - 2] && point <= kLastCodePoint};
}

}  // namespace weightmap
