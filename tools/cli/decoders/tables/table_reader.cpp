#include "tools/cli/decoders/tables/table_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/src/base/dtype_traits.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"
#include "tools/cli/decoders/tables/dialect.h"
#include "tools/cli/decoders/tables/numbers.h"
#include "tools/cli/decoders/tables/text_input.h"

namespace weightmap::cli {
namespace {

/// One input's values in a batch. Only the vector for its dtype is used.
struct Values {
  std::vector<float> floats;
  std::vector<std::int64_t> integers;
  std::vector<std::string> strings;
  std::vector<std::string_view> views;
};

NamedArray array_of(const Port& port, std::size_t count, const std::shared_ptr<Values>& values) {
  std::vector<std::int64_t> shape = port.shape;
  shape.insert(shape.begin(), static_cast<std::int64_t>(count));
  if (!values->floats.empty()) return {port.name, ArrayView(values->floats, shape), values};
  if (!values->integers.empty()) return {port.name, ArrayView(values->integers, shape), values};
  values->views = string_views(values->strings);
  return {port.name, ArrayView(values->views, shape), values};
}

bool is_total(std::string_view cell) {
  return cell == "Total" || cell == "TOTAL" || cell == "total" || cell == "Totals" || cell == "Grand Total" ||
         cell == "Sum";
}

// U+0300 to U+036F, with which macOS and some editors write accents.
bool has_combining_mark(std::string_view text) {
  const auto is_mark = [](char lead, char next) {
    return lead == '\xCC' || (lead == '\xCD' && static_cast<unsigned char>(next) < 0xB0);
  };
  return std::adjacent_find(text.begin(), text.end(), is_mark) != text.end();
}

void drop_line(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
}

class TableReader : public ExampleReader {
 public:
  TableReader(const std::string& path, const std::vector<Port>& ports, TableOptions options, NoteSink note)
      : options_(std::move(options)), note_(std::move(note)), input_(path, options_.encoding) {
    const std::string text = read_start();
    TableStart start{text, 1, ended_};
    for (; start.first_line <= options_.skipped_lines && !start.text.empty(); ++start.first_line) drop_line(start.text);
    char delimiter = options_.delimiter.size() > 1 ? '\t' : options_.delimiter[0];
    // Excel reads such a line, so some programs write it.
    if (start.text.starts_with("sep=") && start.text.find_first_of("\r\n") == 5) {
      if (delimiter == 0) delimiter = start.text[4];
      drop_line(start.text);
      ++start.first_line;
    }
    // The commas of sentences are no delimiters.
    const bool is_one_text = ports.size() == 1 && ports[0].dtype == DType::string;
    if (delimiter == 0 && is_one_text && (path.ends_with(".tsv") || path.ends_with(".txt"))) delimiter = '\t';
    const Dialect dialect = naming_the_file([&] { return find_dialect(start, delimiter, ports, options_); });
    layout_ = dialect.layout;
    for (const std::string& each : layout_.notes) note_(concat(input_.label(), ": ", each));
    numbers_ = NumberReader(options_.decimal[0], dialect.delimiter != ';');
    rows_ = parser_.emplace(dialect.delimiter, options_.literal_quotes, start.first_line).parse(start.text, ended_);
    while (!rows_.empty() && rows_[0].line < layout_.data_line) rows_ = rows_.subspan(1);
    for (const InputColumns& input : layout_.inputs) {
      for (const Row& row : input.port.dtype == DType::string ? std::span<const Row>() : rows_) {
        for (const std::size_t column : input.columns) numbers_.learn_from(row.cell(column));
      }
    }
  }

  std::optional<Batch> next(std::size_t most) override {
    constexpr std::size_t kMostText = std::size_t{16} << 20;
    Batch batch;
    for (const std::size_t column : layout_.id_columns) {
      batch.ids.push_back(
          {column < layout_.header.size() && !layout_.header[column].empty() ? layout_.header[column] : "id"});
    }
    std::vector<std::shared_ptr<Values>> values(layout_.inputs.size());
    for (auto& each : values) each = std::make_shared<Values>();
    std::vector<std::size_t> lines;
    text_bytes_ = 0;
    for (const Row* row = nullptr; lines.size() < most && text_bytes_ < kMostText && (row = next_row()) != nullptr;) {
      check_width(*row);
      if (is_total(row->cell(0))) {
        note_once(noted_total_, concat("line ", row->line, " looks like a row of totals, but is taken for an example"));
      }
      lines.push_back(row->line);
      for (std::size_t i = 0; i < batch.ids.size(); ++i) {
        text_bytes_ += batch.ids[i].cells.emplace_back(row->cell(layout_.id_columns[i])).size();
      }
      for (std::size_t i = 0; i < values.size(); ++i) read_cells(*row, layout_.inputs[i], *values[i]);
    }
    if (lines.empty()) return std::nullopt;
    batch.count = lines.size();
    for (std::size_t i = 0; i < values.size(); ++i)
      batch.arrays.push_back(array_of(layout_.inputs[i].port, batch.count, values[i]));
    batch.origin = [label = input_.label(), lines = std::move(lines)](std::size_t example) {
      return concat(label, ", line ", lines[example]);
    };
    return batch;
  }

 private:
  template <typename Action>
  std::invoke_result_t<Action> naming_the_file(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail(error.code(), input_.label(), ", ", error.what());
    }
  }

  // Enough rows to tell the dialect by, however long they are.
  std::string read_start() {
    constexpr std::size_t kEnough = std::size_t{256} << 10;
    constexpr std::size_t kMost = std::size_t{64} << 20;
    constexpr std::size_t kFewestLines = 16;
    std::string text;
    for (std::size_t lines = 0;
         !ended_ && text.size() < kMost && (text.size() < kEnough || lines < kFewestLines + options_.skipped_lines);) {
      const std::string piece = input_.read();
      ended_ = piece.empty();
      lines += std::max(std::ranges::count(piece, '\n'), std::ranges::count(piece, '\r'));
      text += piece;
    }
    return text;
  }

  [[nodiscard]] bool repeats_header(const Row& row) const {
    // With few columns, or numbers for names, an example might equal the header by chance.
    return layout_.header.size() > 1 && row.cell(0) == layout_.header[0] &&
           std::ranges::equal(row.cells.first(row.width()), layout_.header) && !looks_numeric(layout_.header.back());
  }

  // Null at the end. It is valid until the next call.
  const Row* next_row() {
    for (;;) {
      while (rows_.empty()) {
        if (parser_->problem()) fail(ErrorCode::invalid_argument, input_.label(), ", ", *parser_->problem());
        if (ended_) return nullptr;
        const std::string piece = input_.read();
        ended_ = piece.empty();
        rows_ = parser_->parse(piece, ended_);
      }
      const Row& row = rows_[0];
      rows_ = rows_.subspan(1);
      // In a table of one column, "" is a row whose cell is empty.
      const bool is_empty = row.width() == 0 && !(row.cells.size() == 1 && layout_.width == 1);
      const bool is_passed = is_empty || repeats_header(row);
      if (is_passed) {
        if (passed_line_ == 0) passed_line_ = row.line;
        // Empty rows at the end shift nothing, but --missing might be thought to fill them.
        if (!options_.missing || row.cells.size() < 2) continue;
      }
      if (passed_line_ != 0) {
        note_once(noted_gap_,
                  concat("line ", passed_line_, " is empty or repeats the header. Such rows get no result, ",
                         "so carry a column through with --id to line the results up"));
      }
      passed_line_ = 0;
      if (!is_passed) return &row;
    }
  }

  void note_once(bool& noted, const std::string& text) const {
    if (!std::exchange(noted, true)) note_(concat(input_.label(), ": ", text));
  }

  void check_width(const Row& row) const {
    const auto is_filled = [&](std::size_t column) { return !row.cell(column).empty(); };
    const bool is_wider = row.width() > layout_.width || std::ranges::any_of(layout_.blank_columns, is_filled);
    if (!is_wider && row.cells.size() >= layout_.width) return;
    fail(ErrorCode::invalid_argument, input_.label(), ", line ", row.line, ": has ",
         count_text(is_wider ? row.width() : row.cells.size(), "cell"), ", but the table has ",
         count_text(layout_.width - layout_.blank_columns.size(), "column"),
         is_wider ? "; quote a cell that holds the delimiter, name every column, or give --delimiter or --decimal"
                  : "; complete the row, or remove it if it is a footer");
  }

  [[nodiscard]] double missing_value(std::string_view cell, bool is_integer) const {
    if (!options_.missing) {
      fail(ErrorCode::invalid_argument,
           cell.empty() ? "the cell is empty" : concat(quote(cell), " marks a missing value"),
           "; fill it in, or say what stands for such cells, as in --missing 0");
    }
    const double value = *options_.missing;
    if (is_integer && !(value == std::trunc(value) && std::abs(value) < 1e18)) {
      fail(ErrorCode::invalid_argument, "the value is missing, and --missing gives no whole number for it");
    }
    return value;
  }

  void note_odd_text(const Row& row, std::size_t column) {
    const auto place = [&] { return concat("line ", row.line, ", column ", layout_.column_text(column)); };
    if (!noted_empty_ && row.cell(column).empty()) {
      note_once(noted_empty_, concat(place(), " has no text; the model gets an empty string for each such cell"));
    }
    if (!noted_marks_ && has_combining_mark(row.cell(column))) {
      note_once(noted_marks_, concat(place(), " has an accent apart from its letter. A vocabulary compares bytes, so ",
                                     "normalise the text (NFC) unless the model was trained on this form"));
    }
  }

  void read_cells(const Row& row, const InputColumns& input, Values& values) {
    const bool is_integer = dtype_traits(input.port.dtype).is_integer();
    for (const std::size_t column : input.columns) {
      const std::string_view cell = row.cell(column);
      try {
        if (input.port.dtype == DType::string) {
          text_bytes_ += values.strings.emplace_back(cell).size();
          note_odd_text(row, column);
        } else if (is_integer) {
          values.integers.push_back(is_missing(cell) ? static_cast<std::int64_t>(missing_value(cell, true))
                                                     : numbers_.read_integer(cell));
        } else {
          values.floats.push_back(is_missing(cell) ? static_cast<float>(missing_value(cell, false))
                                                   : numbers_.read_float(cell));
        }
      } catch (const Error& error) {
        fail(error.code(), input_.label(), ", line ", row.line, ", column ", layout_.column_text(column), ": ",
             error.what());
      }
    }
  }

  TableOptions options_;
  NoteSink note_;
  TextInput input_;
  TableLayout layout_;
  NumberReader numbers_{0, true};
  std::optional<RowParser> parser_;
  std::span<const Row> rows_;    // Parsed, and not yet given.
  std::size_t text_bytes_ = 0;   // In this batch.
  std::size_t passed_line_ = 0;  // The first since the last example that held none.
  bool ended_ = false;
  bool noted_gap_ = false;
  bool noted_total_ = false;
  bool noted_empty_ = false;
  bool noted_marks_ = false;
};

}  // namespace

std::unique_ptr<ExampleReader> open_table(const std::string& path, const std::vector<Port>& ports,
                                          const TableOptions& options, NoteSink note) {
  return std::make_unique<TableReader>(path, ports, options, std::move(note));
}

}  // namespace weightmap::cli
