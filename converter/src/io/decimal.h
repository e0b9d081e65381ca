#pragma once

#include <optional>
#include <string_view>

namespace weightmap::converter {

/// The double nearest to all of `text`, whatever the process's locale; "inf", "infinity" and "nan" count in any case.
/// A number beyond the range gives an infinity or a zero, as in Python. libc++ 14 has no `from_chars` for this.
std::optional<double> parse_double(std::string_view text);

}  // namespace weightmap::converter
