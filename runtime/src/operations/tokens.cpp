// Split, Ngrams and JoinRows.
#include <algorithm>
#include <array>
#include <utility>

#include "runtime/src/base/utf8.h"
#include "runtime/src/operations/ascii.h"
#include "runtime/src/operations/items.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

using schema::SplitRule;
using Tokens = GrowingList<Item>;

/// Keras's split. A branch at each word's end would be mispredicted, so the ends of a stretch are first listed without.
void split_into_words(std::string_view text, Tokens& tokens) {
  constexpr std::size_t kStretch = 256;
  std::array<const char*, kStretch + 2> edges;  // Where each word starts and ends.
  std::size_t count = 0;
  for (std::size_t first = 0; first < text.size(); first += kStretch) {
    bool in_word = count == 1;
    for (const char& byte : text.substr(first, kStretch)) {
      edges[count] = &byte;
      const bool was_in_word = std::exchange(in_word, !is_whitespace(byte));
      count += in_word != was_in_word ? 1 : 0;
    }
    for (std::size_t i = 0; i + 1 < count; i += 2) tokens.push_back(Item::of(std::string_view(edges[i], edges[i + 1])));
    if (in_word) edges[0] = edges[count - 1];
    count %= 2;
  }
  if (count == 1) tokens.push_back(Item::of(text.substr(edges[0] - text.data())));
}

struct Splitter {
  void at_whitespace(std::string_view text, Tokens& tokens) const {
    if (max_splits == SIZE_MAX) return split_into_words(text, tokens);
    if (max_splits == 0) return tokens.push_back(Item::of(text));
    for (text = without_leading_whitespace(text); !text.empty();) {
      const std::string_view token(text.begin(), std::ranges::find_if(text, is_whitespace));
      tokens.push_back(Item::of(token));
      text = without_leading_whitespace(text.substr(token.size()));
      // Unlike Python, TensorFlow gives the rest even if it is empty.
      if (tokens.size() == max_splits) return tokens.push_back(Item::of(text));
    }
  }

  void at_separator(std::string_view text, Tokens& tokens) const {
    for (std::size_t end = 0; tokens.size() < max_splits && (end = text.find(separator)) != std::string_view::npos;) {
      tokens.push_back(Item::of(text.substr(0, end)));
      text.remove_prefix(end + separator.size());
    }
    tokens.push_back(Item::of(text));
  }

  void at_delimiters(std::string_view text, Tokens& tokens) const {
    for (std::size_t start = 0; !text.empty() && start <= text.size();) {
      const std::size_t end = std::min(text.find_first_of(separator, start), text.size());
      if (end > start || rule == SplitRule::delimiters) tokens.push_back(Item::of(text.substr(start, end - start)));
      start = end + 1;
    }
  }

  static void into_bytes(std::string_view text, Tokens& tokens) {
    for (const char& byte : text) tokens.push_back(Item::of(std::string_view(&byte, 1)));
  }

  static void into_characters(std::string_view text, Tokens& tokens) {
    constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
    while (!text.empty()) {
      const Utf8Sequence sequence = read_utf8(text);
      const std::uint32_t point = sequence.code_point;
      const bool noncharacter = (point & 0xFFFE) == 0xFFFE || (point >= 0xFDD0 && point <= 0xFDEF);
      tokens.push_back(Item::of(sequence.is_valid() && !noncharacter ? text.substr(0, sequence.length) : kReplacement));
      text.remove_prefix(sequence.is_allowed() ? sequence.length : 1);
    }
  }

  std::span<const Item> operator()(Arena& arena, const Item& item) const {
    constexpr std::size_t kShortWord = 4;
    const std::string_view text = item.text();
    const bool tiny_tokens = rule == SplitRule::bytes || rule == SplitRule::characters;
    Tokens tokens(arena, tiny_tokens ? text.size() : text.size() / kShortWord + 1);
    switch (rule) {
      case SplitRule::whitespace:
        at_whitespace(text, tokens);
        break;
      case SplitRule::separator:
        at_separator(text, tokens);
        break;
      case SplitRule::delimiters:
      case SplitRule::delimiter_runs:
        at_delimiters(text, tokens);
        break;
      case SplitRule::bytes:
        into_bytes(text, tokens);
        break;
      case SplitRule::characters:
        into_characters(text, tokens);
        break;
    }
    return tokens.finish();
  }

  SplitRule rule;
  std::string_view separator;
  std::size_t max_splits;
};

std::span<const Item> ngrams_of(Arena& arena, std::span<const Item> tokens, std::span<const Index> widths,
                                std::string_view separator) {
  std::size_t count = 0;
  for (const Index width : widths) count += std::max<Index>(std::ssize(tokens) - width + 1, 0);
  const std::span<Item> ngrams = arena.allocate<Item>(count);
  Item* next = ngrams.data();
  for (const Index width : widths) {
    for (Index first = 0; first + width <= std::ssize(tokens); ++first) {
      *next++ = Item::of(joined_text(arena, tokens.subspan(first, width), separator));
    }
  }
  return ngrams;
}

}  // namespace

void plan(Planner& planner, const schema::Split& split) {
  const Splitter splitter{split.rule(), pattern_of(planner, split.separator()),
                          split.max_splits() < 0 ? SIZE_MAX : static_cast<std::size_t>(split.max_splits())};
  planner.require(splitter.rule != SplitRule::separator || !splitter.separator.empty(), "its separator is empty");
  map_cells(planner, Handles::strings, Handles::string_rows, for_each_item(splitter));
}

Followed follow(Tracer& tracer, const schema::Split& /*split*/) { return tracer.trace(0); }

void plan(Planner& planner, const schema::Ngrams& ngrams) {
  planner.require(ngrams.widths()->size() <= schema::kMaxPatternSize, "it has too many widths");
  const std::vector<Index> widths(ngrams.widths()->begin(), ngrams.widths()->end());
  for (const Index width : widths) {
    planner.require(width > 0 && width <= Index{schema::kMaxPatternSize}, "a width of ", width, " is not possible");
  }
  map_cells(planner, Handles::string_rows, Handles::string_rows,
            for_each_item([widths, separator = pattern_of(planner, ngrams.separator())](Arena& arena, const Item& row) {
              return ngrams_of(arena, row.row(), widths, separator);
            }));
}

Followed follow(Tracer& tracer, const schema::Ngrams& /*ngrams*/) { return tracer.trace(0); }

void plan(Planner& planner, const schema::JoinRows& join) {
  map_cells(planner, Handles::string_rows, Handles::strings,
            for_each_item([separator = pattern_of(planner, join.separator())](Arena& arena, const Item& row) {
              return joined_text(arena, row.row(), separator);
            }));
}

Followed follow(Tracer& tracer, const schema::JoinRows& /*join*/) { return tracer.trace(0); }

}  // namespace weightmap::executor
