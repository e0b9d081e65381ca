#include "converter/src/graph/option_text.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "converter/src/graph/value.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering {
namespace {

/// Levenshtein's, of the starts of two names.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr std::size_t kLongest = 64;
  b = b.substr(0, kLongest);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a.substr(0, kLongest)) {
    std::size_t diagonal = row.front()++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::pair<std::string_view, std::optional<Shape>> split_input_node(std::string_view given) {
  const std::size_t open = given.find('[');
  if (open == given.npos || !given.ends_with(']')) return {given, std::nullopt};
  Shape shape;
  for (std::string_view rest = given.substr(open + 1, given.size() - open - 2); !rest.empty();) {
    std::string_view word = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    while (word.starts_with(' ')) word.remove_prefix(1);
    std::int64_t& length = shape.emplace_back(kUnknown);
    if (word == "?" || word == "None" || word == "-1") continue;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), length);
    if (error != std::errc() || end != word.data() + word.size() || length < 1) {
      fail(ErrorCode::invalid_argument, "--input-node ", quote(given), ": expected a shape such as x[?,28,28]");
    }
  }
  return {given.substr(0, open), std::move(shape)};
}

std::string enumeration(const std::vector<std::string>& items, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i)
    text += concat(i == 0 ? "" : i + 1 == count ? " and " : ", ", items[i]);
  return count > items.size() ? concat(text, " and ", count - items.size(), " more") : text;
}

std::string list_text(const std::vector<std::string>& names) {
  constexpr std::size_t kMostShown = 8;
  std::vector<std::string> quoted;
  for (std::size_t i = 0; i < std::min(names.size(), kMostShown); ++i) quoted.push_back(quote(names[i]));
  return enumeration(quoted, names.size());
}

std::vector<std::string> nearest_names(std::string_view wanted, const std::vector<std::string>& names,
                                       std::size_t count) {
  std::vector<std::pair<std::size_t, std::size_t>> ranked;
  for (std::size_t i = 0; i < names.size(); ++i) ranked.emplace_back(edit_distance(wanted, names[i]), i);
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::string> nearest;
  for (std::size_t i = 0; i < std::min(ranked.size(), count); ++i) nearest.push_back(names[ranked[i].second]);
  return nearest;
}

std::string shell_word(std::string_view word) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
  if (!word.empty() && word.find_first_not_of(kPlain) == word.npos) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string shell_option(std::string_view option, std::string_view value) {
  return concat(option, value.starts_with('-') ? "=" : " ", shell_word(value));
}

}  // namespace weightmap::converter::lowering
