#include "converter/src/readers/tensorflow/table_file.h"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <optional>

#include "converter/src/io/decimal.h"
#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter::tensorflow {
namespace {

std::string_view without_blanks(std::string_view field) {
  constexpr std::string_view kBlanks = " \t\v\f";
  field.remove_prefix(std::min(field.find_first_not_of(kBlanks), field.size()));
  return field.substr(0, field.find_last_not_of(kBlanks) + 1);
}

}  // namespace

std::vector<std::string_view> table_lines(std::string_view text, std::int64_t count) {
  std::vector<std::string_view> lines;
  while (!text.empty() && std::ssize(lines) != count) {
    std::string_view line = text.substr(0, text.find('\n'));
    const bool is_closed = line.size() < text.size();
    text.remove_prefix(line.size() + (is_closed ? 1 : 0));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty() && !is_closed) break;
    if (lines.emplace_back(line).empty()) malformed("line ", lines.size(), " is empty");
  }
  if (std::ssize(lines) < count) malformed("it has ", lines.size(), " lines, but the table needs ", count);
  return lines;
}

std::vector<std::string_view> table_fields(std::vector<std::string_view> lines, char delimiter, std::int64_t column) {
  for (std::size_t number = 0; number < lines.size(); ++number) {
    std::string_view& line = lines[number];
    for (std::int64_t skipped = 0; skipped < column; ++skipped) {
      const std::size_t end = line.find(delimiter);
      if (end == std::string_view::npos) malformed("line ", number + 1, " has no column ", column);
      line.remove_prefix(end + 1);
    }
    line = line.substr(0, line.find(delimiter));
  }
  return lines;
}

std::vector<std::int64_t> table_integers(const std::vector<std::string_view>& fields) {
  std::vector<std::int64_t> numbers;
  for (const std::string_view field : fields) {
    const std::string_view digits = without_blanks(field);
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), numbers.emplace_back());
    if (error != std::errc() || end != digits.data() + digits.size()) {
      malformed("line ", numbers.size(), " has ", quote(field), " in the place of an integer");
    }
  }
  return numbers;
}

std::vector<double> table_numbers(const std::vector<std::string_view>& fields) {
  std::vector<double> numbers;
  for (const std::string_view field : fields) {
    const std::optional<double> number = parse_double(without_blanks(field));
    if (!number) malformed("line ", numbers.size() + 1, " has ", quote(field), " in the place of a number");
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace weightmap::converter::tensorflow
