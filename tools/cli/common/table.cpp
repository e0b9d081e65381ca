#include "tools/cli/common/table.h"

#include <algorithm>
#include <string_view>

#include "tools/cli/common/print.h"

namespace weightmap::cli {
namespace {

std::size_t character_count(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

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
