#include "tools/cli/decoders/tables/dialect.h"

#include <algorithm>
#include <map>

#include "runtime/src/base/message.h"

namespace weightmap::cli {
namespace {

// The rows of `start` with one delimiter, without the empty ones.
struct Reading {
  Reading(const TableStart& start, char delimiter, const TableOptions& options)
      : parser(delimiter, options.literal_quotes, start.first_line) {
    for (const Row& row : parser.parse(start.text, start.is_whole)) {
      const bool is_comment = delimiter == ' ' && row.cell(0) == "#";  // As numpy.savetxt writes its header.
      if (row.width() > 0 && !is_comment) rows.push_back(row);
    }
  }

  // How many rows have the commonest number of cells above 1; 0 if more have only one.
  [[nodiscard]] std::size_t agreeing_rows() const {
    std::map<std::size_t, std::size_t> by_count;
    std::size_t most = 0;
    std::size_t single = 0;
    for (const Row& row : rows) {
      // Titles come before the first row that has the delimiter.
      if (row.cells.size() > 1) most = std::max(most, ++by_count[row.cells.size()]);
      if (row.cells.size() == 1 && most > 0) ++single;
    }
    return most > single ? most : 0;
  }

  RowParser parser;
  std::vector<Row> rows;
};

std::string likely_delimiters(const TableStart& start, const TableOptions& options) {
  // A comma is the likeliest to stand within a cell, so it loses a tie.
  std::vector<std::pair<std::size_t, char>> scored;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (const std::size_t rows = Reading(start, delimiter, options).agreeing_rows())
      scored.emplace_back(rows, delimiter);
  }
  std::stable_sort(scored.begin(), scored.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
  std::string delimiters;
  for (const auto& [rows, delimiter] : scored) delimiters += delimiter;
  // One column of numbers with decimal commas has no delimiter.
  if (delimiters == "," && options.decimal == ",") return ";,";
  if (!delimiters.empty()) return delimiters;
  return Reading(start, ' ', options).agreeing_rows() > 0 ? " ," : ",";
}

}  // namespace

Dialect find_dialect(const TableStart& start, char known, const std::vector<Port>& ports, const TableOptions& options) {
  const bool takes_text = std::ranges::count(ports, DType::string, &Port::dtype) > 0;
  std::optional<Error> first_error;
  for (const char delimiter : known != 0 ? std::string(1, known) : likely_delimiters(start, options)) {
    if (delimiter == ' ' && takes_text && known == 0) continue;
    const Reading reading(start, delimiter, options);
    try {
      if (reading.rows.empty()) {
        fail(ErrorCode::invalid_argument,
             reading.parser.problem().value_or(concat("line ", start.first_line, ": the table is empty")));
      }
      return {delimiter, find_layout(reading.rows, ports, options)};
    } catch (const Error& error) {
      // Where the rows end early, that is the likelier cause.
      if (!first_error) first_error.emplace(error.code(), reading.parser.problem().value_or(error.what()));
    }
  }
  throw Error(*first_error);
}

}  // namespace weightmap::cli
