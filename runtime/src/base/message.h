// Building error messages. Deliberately lighter than a formatting library: every file includes it.
#pragma once

#include <weightmap/dtype.h>
#include <weightmap/error.h>

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weightmap {

/// `text` with control characters and invalid UTF-8 written as \xNN, so that it is safe on a terminal.
std::string printable(std::string_view text);

/// A name from a file, printable, shortened if huge, and in single quotes.
std::string quote(std::string_view name);

/// As NumPy prints it, with "?" for a negative length: (?, 28, 28).
std::string shape_text(std::span<const std::int64_t> shape);

void append_part(std::string& text, std::string_view part);
void append_part(std::string& text, double part);
void append_part(std::string& text, DType part);
template <std::integral Integer>
void append_part(std::string& text, Integer part) {
  if constexpr (std::same_as<Integer, char>) {
    text += part;
  } else {
    text += std::to_string(part);
  }
}

/// Joins strings, numbers and dtypes.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append_part(text, parts), ...);
  return text;
}

template <typename... Parts>
[[noreturn, gnu::cold]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

/// Throws "<path>: cannot <action>: <the system's reason>", with the code that fits `error_number`.
[[noreturn]] void fail_system(int error_number, std::string_view path, std::string_view action);

}  // namespace weightmap
