// Reading the options that name parts of a model, and suggesting them in messages, for either front end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weightmap::converter::lowering {

/// "x[?,28,28]" gives a shape with the name.
std::pair<std::string_view, std::optional<std::vector<std::int64_t>>> split_input_node(std::string_view given);

/// "a, b and 3 more", where `items` are the first of `count`.
std::string enumeration(const std::vector<std::string>& items, std::size_t count);

/// "'a', 'b' and 3 more".
std::string list_text(const std::vector<std::string>& names);

/// At most `count` of `names`, those that take the fewest edits to become `wanted` first.
std::vector<std::string> nearest_names(std::string_view wanted, const std::vector<std::string>& names,
                                       std::size_t count);

/// Quoted for a POSIX shell, if it needs that.
std::string shell_word(std::string_view word);

/// Such as "--fix 'keep prob=1'".
std::string shell_option(std::string_view option, std::string_view value);

}  // namespace weightmap::converter::lowering
