#include "tools/cli/decoders/tables/row_parser.h"

#include <algorithm>
#include <utility>

#include "runtime/src/base/message.h"

namespace weightmap::cli {
namespace {

constexpr unsigned char kStrict = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL;
constexpr std::size_t kLongestRow = std::size_t{64} << 20;

}  // namespace

std::size_t Row::width() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

RowParser::RowParser(char delimiter, bool literal_quotes, std::size_t first_line)
    : line_(first_line), row_line_(first_line) {
  csv_init(&parser_, kStrict);
  csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
  if (literal_quotes) csv_set_quote(&parser_, '\0');
  csv_set_blk_size(&parser_, std::size_t{1} << 20);
}

void RowParser::add_cell(void* data, std::size_t size, void* self) noexcept {
  auto& rows = *static_cast<RowParser*>(self);
  const std::string_view cell(static_cast<const char*>(data), size);
  rows.line_ += std::ranges::count(cell, '\n');
  rows.cell_ends_.push_back(rows.text_.append(cell).size());
  rows.after_return_ = false;
}

void RowParser::end_row(int terminator, void* self) noexcept {
  auto& rows = *static_cast<RowParser*>(self);
  if (std::exchange(rows.after_return_, terminator == '\r') && terminator == '\n') return;
  rows.ended_.push_back({rows.row_line_, rows.cell_ends_.size()});
  rows.row_line_ = ++rows.line_;
}

void RowParser::drop_given_rows() {
  const std::size_t cells = ended_.empty() ? 0 : ended_.back().cells_end;
  const std::size_t bytes = cells == 0 ? 0 : cell_ends_[cells - 1];
  text_.erase(0, bytes);
  cell_ends_.erase(cell_ends_.begin(), cell_ends_.begin() + static_cast<std::ptrdiff_t>(cells));
  for (std::size_t& end : cell_ends_) end -= bytes;
  ended_.clear();
}

std::span<const Row> RowParser::parse(std::string_view piece, bool is_last) {
  drop_given_rows();
  const auto refuse = [&](std::string_view why) { problem_ = concat("line ", row_line_, ": ", why); };
  while (!piece.empty() && !problem_) {
    piece.remove_prefix(csv_parse(&parser_, piece.data(), piece.size(), add_cell, end_row, this));
    if (piece.empty()) break;
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    if (parser_.quoted != 0) {
      refuse(
          "text follows the quote that ends a cell; double each quote within a quoted cell, or give --literal-quotes");
      break;
    }
    // A quote within a cell that does not start with one, as in 5" nail, can only be text.
    csv_set_opts(&parser_, CSV_REPALL_NL);
    csv_parse(&parser_, piece.data(), 1, add_cell, end_row, this);
    csv_set_opts(&parser_, kStrict);
    piece.remove_prefix(1);
  }
  if (!problem_ && is_last && csv_fini(&parser_, add_cell, end_row, this) != 0) {
    refuse("a quote is never closed; close it, or give --literal-quotes");
  }
  if (ended_.empty() && text_.size() + cell_ends_.size() * sizeof(std::size_t) + parser_.entry_pos > kLongestRow) {
    refuse("the row is longer than the limit of 64 MiB; is a quote not closed?");
  }

  cells_.clear();
  rows_.clear();
  if (ended_.empty()) return {};
  for (std::size_t i = 0, start = 0; i < ended_.back().cells_end; start = cell_ends_[i++]) {
    cells_.emplace_back(text_.data() + start, cell_ends_[i] - start);
  }
  std::size_t first = 0;
  for (const auto& [line, end] : ended_) {
    rows_.push_back({line, std::span(cells_).subspan(first, end - first)});
    first = end;
  }
  return rows_;
}

}  // namespace weightmap::cli
