#include "tools/cli/common/text.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

namespace weightmap::cli {
namespace {

std::string three_digits(double number) { return fixed_text(number, number < 9.995 ? 2 : number < 99.95 ? 1 : 0); }

std::size_t character_count(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void print(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    fail_system(errno, "standard output", "write");
  }
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return concat(bytes, " B");
  constexpr std::array<std::string_view, 6> kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; size /= 1024) ++unit;
  return concat(three_digits(size), ' ', kUnits[unit]);
}

std::string duration_text(double seconds) {
  if (seconds < 1e-3) return three_digits(seconds * 1e6) + " us";
  return seconds < 1 ? three_digits(seconds * 1e3) + " ms" : three_digits(seconds) + " s";
}

std::string fixed_text(double number, int decimals) {
  std::array<char, 64> digits{};
  std::snprintf(digits.data(), digits.size(), "%.*f", decimals, number);
  return digits.data();
}

std::string number_text(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string count_text(std::uint64_t count, std::string_view noun) {
  return concat(number_text(count), ' ', noun, count == 1 ? "" : "s");
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), rows_(1) {
  for (const Column& column : columns_) rows_[0].push_back(column.heading);
}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

void Table::print() const {
  constexpr std::size_t kWidestColumn = 100;  // One huge name must not pad every row.
  std::vector<std::size_t> widths(columns_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(character_count(row[i]), kWidestColumn));
    }
  }
  std::string line;
  for (const auto& row : rows_) {
    line.clear();
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::size_t padding = widths[i] - std::min(widths[i], character_count(row[i]));
      const std::size_t before = columns_[i].align == Align::right ? padding : 0;
      line.append(before, ' ').append(row[i]).append(padding - before + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    cli::print(line += '\n');
  }
}

}  // namespace weightmap::cli
