// Splitting text into rows of cells, with libcsv.
#pragma once

#include <csv.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap::cli {

struct Row {
  std::size_t line = 0;  ///< On which it starts, from 1.
  /// Without quotes, and without the spaces around them. A line with nothing on it has none.
  std::span<const std::string_view> cells;

  /// Empty past the row's end.
  [[nodiscard]] std::string_view cell(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
  /// Up to its last cell that is not empty.
  [[nodiscard]] std::size_t width() const;
};

class RowParser {
 public:
  /// The text starts at `first_line`.
  RowParser(char delimiter, bool literal_quotes, std::size_t first_line);
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// The rows that end in this piece of the text. They are valid until the next call.
  std::span<const Row> parse(std::string_view piece, bool is_last);
  /// "line 3: ...", once the text has broken the rules of quoting. The rows before that line are still given.
  [[nodiscard]] const std::optional<std::string>& problem() const { return problem_; }

 private:
  static void add_cell(void* data, std::size_t size, void* self) noexcept;
  static void end_row(int terminator, void* self) noexcept;
  void drop_given_rows();

  csv_parser parser_{};
  std::string text_;                    // The cells, one after another.
  std::vector<std::size_t> cell_ends_;  // In `text_`.
  struct EndedRow {
    std::size_t line;
    std::size_t cells_end;
  };
  std::vector<EndedRow> ended_;
  std::vector<std::string_view> cells_;
  std::vector<Row> rows_;
  std::size_t line_;
  std::size_t row_line_;
  bool after_return_ = false;
  std::optional<std::string> problem_;
};

}  // namespace weightmap::cli
