#pragma once

namespace weightmap {

/// Unlike `std::tolower`, the same in a Turkish locale.
constexpr char ascii_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

}  // namespace weightmap
