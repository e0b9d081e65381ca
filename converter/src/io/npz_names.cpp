#include "converter/src/io/npz_names.h"

#include <charconv>
#include <optional>

#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

constexpr std::string_view kSuffix = ".npy";

std::optional<char> leading_escape(std::string_view text) {
  unsigned char byte = 0;
  if (text.size() < 3 || text[0] != '%') return std::nullopt;
  if (std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr != text.data() + 3) return std::nullopt;
  return static_cast<char>(byte);
}

// The length of the character that starts `rest` if it can stand as it is, or else 0.
std::size_t plain_length(std::string_view rest, bool starts_name, bool starts_part) {
  const auto lead = static_cast<unsigned char>(rest[0]);
  const bool climbs = (starts_name && lead == '/') || (starts_part && rest.starts_with("../")) || lead == '\\';
  // NumPy would look the name "x.npy" up as the member that holds "x".
  if (climbs || rest == kSuffix || leading_escape(rest)) return 0;
  const std::string_view character = rest.substr(0, lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : lead >= 0x80 ? 2 : 1);
  return printable(character) == character ? character.size() : 0;
}

}  // namespace

std::string member_name_of(std::string_view tensor_name) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string member;
  for (std::string_view rest = tensor_name; !rest.empty();) {
    const std::size_t length = plain_length(rest, member.empty(), member.empty() || member.back() == '/');
    const auto byte = static_cast<unsigned char>(rest[0]);
    if (length == 0) member += {'%', kDigits[byte >> 4], kDigits[byte & 15]};
    member += rest.substr(0, length);
    rest.remove_prefix(length == 0 ? 1 : length);
  }
  return member += kSuffix;
}

std::string tensor_name_of(std::string_view member_name) {
  const std::string_view stem =
      member_name.substr(0, member_name.size() - (member_name.ends_with(kSuffix) ? kSuffix.size() : 0));
  std::string name;
  for (std::string_view rest = stem; !rest.empty();) {
    const std::optional<char> escaped = leading_escape(rest);
    name += escaped.value_or(rest[0]);
    rest.remove_prefix(escaped ? 3 : 1);
  }
  return name == stem || member_name_of(name) == member_name ? name : std::string(stem);
}

}  // namespace weightmap::converter
