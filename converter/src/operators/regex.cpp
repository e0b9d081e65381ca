#include "converter/src/operators/regex.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "converter/src/operators/item_checks.h"
#include "runtime/src/base/utf8.h"

namespace weightmap::converter::lowering {
namespace {

/// The first and the last code point of each range.
using CodeRanges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

struct NamedClass {
  std::string_view name;
  std::string_view bounds;
};

constexpr NamedClass kNamedClasses[] = {
    {"d", "09"},
    {"s", "\t\n\f\r  "},
    {"w", "09AZ__az"},
    {"alnum", "09AZaz"},
    {"alpha", "AZaz"},
    {"blank", "\t\t  "},
    {"digit", "09"},
    {"graph", "!~"},
    {"lower", "az"},
    {"print", " ~"},
    {"punct", "!/:@[`{~"},
    {"space", "\t\r  "},
    {"upper", "AZ"},
    {"word", "09AZ__az"},
    {"xdigit", "09AFaf"},
    {"ascii", {"\0\x7F", 2}},
    {"cntrl", {"\0\x1F\x7F\x7F", 4}},
};

/// Sorted, with those that overlap or touch made one.
CodeRanges merged_ranges(CodeRanges ranges) {
  std::ranges::sort(ranges);
  CodeRanges merged;
  for (const auto& [first, last] : ranges) {
    if (merged.empty() || first > merged.back().second + 1) merged.emplace_back(first, last);
    merged.back().second = std::max(merged.back().second, last);
  }
  return merged;
}

CodeRanges all_but(const CodeRanges& ranges) {
  CodeRanges others;
  std::uint32_t next = 0;
  for (const auto& [first, last] : merged_ranges(ranges)) {
    if (first > next) others.emplace_back(next, first - 1);
    next = last + 1;
  }
  if (next <= kLastCodePoint) others.emplace_back(next, kLastCodePoint);
  return others;
}

class PatternReader {
 public:
  explicit PatternReader(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  /// Returns whether the pattern is a group.
  bool read_into(schema::ReplaceT& table) {
    const bool grouped = accept("(");
    std::size_t count = 0;
    CodeRanges ranges;
    bool all_literal = true;
    for (; !rest_.empty() && !rest_.starts_with('+') && !rest_.starts_with(')'); ++count) {
      const std::string_view start = rest_;
      const std::optional<CodeRanges> members = any_class();
      if (!members && std::string_view("*?()|[{^$").find(rest_.front()) != std::string_view::npos) not_understood();
      const std::uint32_t point = members ? 0 : character();
      ranges = members.value_or(CodeRanges{{point, point}});
      all_literal = all_literal && !members && (point < 0x80 || !start.starts_with('\\'));
      if (point < 0x80) {
        table.literal += static_cast<char>(point);
      } else {
        table.literal += start.substr(0, start.size() - rest_.size());
      }
    }
    table.runs = accept("+");
    if ((grouped && !accept(")")) || !rest_.empty() || count == 0) not_understood();
    if (count > 1 && (table.runs || !all_literal)) not_understood();
    if (count > 1) return grouped;
    table.literal.clear();
    for (const auto& [first, last] : merged_ranges(ranges)) table.ranges.insert(table.ranges.end(), {first, last});
    if (table.ranges.size() > schema::kMaxPatternSize) not_understood();
    return grouped;
  }

 private:
  [[noreturn]] void not_understood() const {
    refuse("its regular expression ", quote(pattern_),
           " is not understood; only a literal text or one class of characters is");
  }

  bool accept(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  std::string_view take_until(std::string_view end) {
    const std::string_view taken = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(taken.size());
    if (!accept(end)) not_understood();
    return taken;
  }

  std::uint32_t hexadecimal_escape() {
    const bool braced = accept("{");
    const std::string_view digits = braced ? take_until("}") : rest_.substr(0, 2);
    if (!braced) rest_.remove_prefix(digits.size());
    std::uint32_t point = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), point, 16);
    const bool whole = error == std::errc() && end == digits.data() + digits.size() && (braced || digits.size() == 2);
    if (!whole || point > kLastCodePoint) not_understood();
    return point;
  }

  std::uint32_t character() {
    if (accept("\\x")) return hexadecimal_escape();
    const bool escaped = accept("\\");
    const Utf8Sequence sequence = rest_.empty() ? Utf8Sequence() : read_utf8(rest_);
    if (!sequence.is_valid()) not_understood();
    rest_.remove_prefix(sequence.length);
    const std::uint32_t point = sequence.code_point;
    if (!escaped) return point;
    if (point >= 0x80) not_understood();
    if (const std::size_t control = std::string_view("aftnrv").find(static_cast<char>(point));
        control != std::string_view::npos) {
      return "\a\f\t\n\r\v"[control];
    }
    const std::uint32_t letter = point | 0x20;
    if ((letter >= 'a' && letter <= 'z') || (point >= '0' && point <= '9')) not_understood();
    return point;
  }

  [[nodiscard]] CodeRanges named(std::string_view name, bool negated) const {
    const auto* found = std::ranges::find(kNamedClasses, name, &NamedClass::name);
    if (found == std::end(kNamedClasses)) not_understood();
    CodeRanges ranges;
    for (std::size_t i = 0; i < found->bounds.size(); i += 2)
      ranges.emplace_back(found->bounds[i], found->bounds[i + 1]);
    return negated ? all_but(ranges) : ranges;
  }

  std::optional<CodeRanges> perl_class() {
    for (const char name : {'d', 's', 'w'}) {
      if (accept(concat('\\', name))) return named({&name, 1}, false);
      if (accept(concat('\\', static_cast<char>(name - 'a' + 'A')))) return named({&name, 1}, true);
    }
    return std::nullopt;
  }

  CodeRanges class_member() {
    if (std::optional<CodeRanges> members = perl_class()) return *members;
    if (rest_.starts_with("[:") && rest_.find(":]", 2) != std::string_view::npos) {
      rest_.remove_prefix(2);
      const bool negated = accept("^");
      const std::string_view name = take_until(":]");
      if (name.size() == 1) not_understood();
      return named(name, negated);
    }
    const std::uint32_t first = character();
    const std::uint32_t last = !rest_.starts_with("-]") && accept("-") ? character() : first;
    if (last < first) not_understood();
    return {{first, last}};
  }

  std::optional<CodeRanges> any_class() {
    if (accept(".")) return all_but({{'\n', '\n'}});
    if (!accept("[")) return perl_class();
    const bool negated = accept("^");
    CodeRanges ranges = class_member();  // A first ']' is a member.
    while (!accept("]")) ranges = joined(std::move(ranges), class_member());
    return negated ? all_but(ranges) : ranges;
  }

  std::string_view pattern_;
  std::string_view rest_;
};

}  // namespace

schema::ReplaceT replacement_for(std::string_view pattern, std::string_view rewrite) {
  schema::ReplaceT table;
  const bool grouped = PatternReader(checked_pattern(pattern)).read_into(table);
  const std::string text = checked_pattern(rewrite);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || text[++i] == '\\') {
      (table.keep ? table.after : table.before) += text[i];
    } else if (!table.keep && (text[i] == '0' || (grouped && text[i] == '1'))) {
      table.keep = true;
    } else {
      refuse("its replacement ", quote(rewrite), " is not understood; it may name the whole match, and only once");
    }
  }
  return table;
}

}  // namespace weightmap::converter::lowering
