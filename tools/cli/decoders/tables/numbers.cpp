#include "tools/cli/decoders/tables/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/src/base/ascii.h"
#include "runtime/src/base/message.h"

namespace weightmap::cli {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return std::ranges::equal(cell, word, [](char a, char b) { return ascii_lower(a) == b; });
  });
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<double> whole_double(std::string_view text) {
  double number = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  return error != std::errc::invalid_argument && end == text.data() + text.size() ? std::optional(number)
                                                                                  : std::nullopt;
}

// False if digits are grouped other than in threes, or if the other mark follows the decimal one.
bool write_plainly(std::string_view cell, char mark, std::string& plain) {
  const char other = mark == '.' ? ',' : '.';
  plain.clear();
  if (take(cell, "-") || take(cell, "\u2212")) {
    plain += '-';
  } else if (take(cell, "+") && cell.starts_with('-')) {
    return false;
  }
  const std::string_view separators[] = {{&other, 1}, " ", "'", "\u2019", "\u00A0", "\u202F"};
  for (bool is_first = true;; is_first = false) {
    const std::string_view group = cell.substr(0, cell.find_first_not_of(kDigits));
    plain += group;
    cell.remove_prefix(group.size());
    const bool goes_on = std::ranges::any_of(separators, [&](std::string_view each) { return take(cell, each); });
    if (is_first ? goes_on && (group.empty() || group.size() > 3 || group[0] == '0') : group.size() != 3) return false;
    if (!goes_on) break;
  }
  if (take(cell, {&mark, 1})) plain += '.';
  plain += cell;
  return cell.find_first_of(".,") == kNone;
}

bool reads_with(std::string_view cell, char mark) {
  std::string plain;
  return write_plainly(cell, mark, plain) && whole_double(plain);
}

}  // namespace

bool is_missing(std::string_view cell) {
  if (!cell.empty() && cell.back() >= '0' && cell.back() <= '9') return false;
  return is_one_of(cell, {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-"});
}

bool looks_numeric(std::string_view cell) {
  return reads_with(cell, '.') || reads_with(cell, ',') || is_one_of(cell, {"true", "false"});
}

void NumberReader::learn_from(std::string_view cell) {
  if (mark_ != 0 || cell.find_first_of(".,") == kNone) return;
  const bool with_point = reads_with(cell, '.');
  if (with_point != reads_with(cell, ',')) mark_ = with_point ? '.' : ',';
}

std::string_view NumberReader::plain(std::string_view cell) {
  learn_from(cell);
  if (mark_ == 0 && cell.find_first_of(".,") != kNone && reads_with(cell, '.')) {
    if (!point_is_usual_ || cell.find(',') != kNone) {
      fail(ErrorCode::invalid_argument, quote(cell), " may have a decimal mark or a separator of thousands; ",
           "give --decimal . or --decimal ,");
    }
    mark_ = '.';
  }
  if (is_one_of(cell, {"true", "false"})) return cell.size() == 4 ? "1" : "0";
  return write_plainly(cell, mark_ == 0 ? '.' : mark_, plain_) ? std::string_view(plain_) : "";
}

double NumberReader::read_plain(std::string_view text, std::string_view cell) const {
  if (const std::optional<double> number = whole_double(text)) return *number;
  if (looks_numeric(cell)) {
    fail(ErrorCode::invalid_argument, quote(cell), " is no number with the decimal mark '", mark_,
         "', which the rest of the table has; use one mark throughout");
  }
  fail(ErrorCode::invalid_argument, quote(cell), " is not a number; write it without a unit or a sign such as %, ",
       "or leave the column out with --id or --columns");
}

float NumberReader::read_float(std::string_view cell) {
  std::optional<double> number = mark_ == '.' || cell.find('.') == kNone ? whole_double(cell) : std::nullopt;
  if (!number) number = read_plain(plain(cell), cell);
  if (std::isfinite(*number) && std::isinf(static_cast<float>(*number))) {
    fail(ErrorCode::invalid_argument, quote(cell), " is too large for the model's float32");
  }
  return static_cast<float>(*number);
}

std::int64_t NumberReader::read_integer(std::string_view cell) {
  std::string_view text = cell.find_first_not_of(kDigits) == kNone ? cell : plain(cell);
  if (const std::size_t point = text.find('.'); point != kNone && text.find_first_not_of('0', point + 1) == kNone) {
    if (point > 0) text = text.substr(0, point);
  }
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (error == std::errc() && end == text.data() + text.size()) return integer;
  const double number = read_plain(text, cell);
  // From here on, a spreadsheet shows and saves an id as 1.23457E+11.
  constexpr double kRoundedBySpreadsheets = 1e11;
  if (number != std::trunc(number)) fail(ErrorCode::invalid_argument, quote(cell), " is not a whole number");
  if (std::abs(number) >= kRoundedBySpreadsheets) {
    fail(ErrorCode::invalid_argument, quote(cell), " has lost digits, or does not fit in 64 bits; save ids with all ",
         "their digits, in a column that is formatted as text");
  }
  return static_cast<std::int64_t>(number);
}

}  // namespace weightmap::cli
