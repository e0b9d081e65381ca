#include "tools/cli/decoders/tables/layout.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "runtime/src/base/ascii.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"
#include "tools/cli/decoders/tables/numbers.h"

namespace weightmap::cli {
namespace {

constexpr std::size_t kMostTitleRows = 50;

template <typename... Parts>
[[noreturn]] void refuse_row(const Row& row, const Parts&... parts) {
  fail(ErrorCode::invalid_argument, "line ", row.line, ": ", parts...);
}

// People retype a name in another case, and Keras allows no space in one.
std::string loosely(std::string_view name) {
  std::string key;
  for (const char each : name) {
    if (each != ' ' && each != '_' && each != '-') key += ascii_lower(each);
  }
  return key;
}

/// The columns of a row, by name. An exact name counts before a loose one.
class Names {
 public:
  explicit Names(const Row& row) : row_(row) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      exact_.emplace(row.cells[i], i);
      if (!loosely(row.cells[i]).empty()) loose_.emplace(loosely(row.cells[i]), i);
    }
  }

  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const {
    if (name.empty()) return std::nullopt;
    const bool is_exact = exact_.contains(name);
    const auto [first, end] = (is_exact ? exact_ : loose_).equal_range(is_exact ? std::string(name) : loosely(name));
    if (first == end) return std::nullopt;
    if (std::next(first) != end) refuse_row(row_, "two columns are named ", quote(name), "; rename one");
    return first->second;
  }

 private:
  const Row& row_;
  std::multimap<std::string, std::size_t, std::less<>> exact_;
  std::multimap<std::string, std::size_t, std::less<>> loose_;
};

/// The product of an example's known lengths.
std::size_t known_values(const Port& port) {
  std::size_t count = 1;
  for (const std::int64_t length : port.shape) {
    if (length > 0 && __builtin_mul_overflow(count, length, &count)) return SIZE_MAX;
  }
  return count;
}

std::size_t open_axes(const Port& port) { return std::ranges::count(port.shape, -1); }

// NAME for one value, or NAME_0, NAME_1 and so on, as results are written.
std::optional<std::vector<std::size_t>> columns_named_after(const Port& port, const Names& names) {
  const std::size_t count = known_values(port);
  for (const std::string& name : {port.name, port.alias}) {
    if (const auto column = count == 1 ? names.find(name) : std::nullopt) return std::vector{*column};
    std::vector<std::size_t> columns;
    while (columns.size() < count && count > 1 && open_axes(port) == 0 && !name.empty()) {
      const std::optional<std::size_t> column = names.find(concat(name, '_', columns.size()));
      if (!column) break;
      columns.push_back(*column);
    }
    if (columns.size() == count) return columns;
  }
  return std::nullopt;
}

std::optional<std::size_t> position_in(std::string_view word) {
  std::size_t position = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), position);
  return error == std::errc() && end == word.data() + word.size() && position > 0 ? std::optional(position - 1)
                                                                                  : std::nullopt;
}

bool is_text(std::string_view cell) { return !is_missing(cell) && !looks_numeric(cell); }

bool is_all_text(const Row& row) {
  return std::ranges::all_of(row.cells, [](std::string_view cell) { return cell.empty() || is_text(cell); });
}

// If a row's cells, but for a name in front, are whole numbers that rise evenly. Such are years, and the names that
// pandas gives the columns of an array.
std::optional<std::int64_t> first_of_series(const Row& row) {
  std::vector<std::int64_t> numbers;
  for (std::size_t i = row.cell(0).empty() || is_text(row.cell(0)) ? 1 : 0; i < row.width(); ++i) {
    const std::string_view cell = row.cells[i];
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
    if (error != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
    numbers.push_back(number);
  }
  if (numbers.empty()) return std::nullopt;
  // Any two numbers rise evenly, and any row may start with 0.
  const std::int64_t step =
      numbers.size() < 3 || numbers[0] == 0 ? 1 : std::max<std::int64_t>(numbers[1] - numbers[0], 1);
  const auto breaks = [&](std::int64_t a, std::int64_t b) { return b - a != step; };
  const bool is_series = std::adjacent_find(numbers.begin(), numbers.end(), breaks) == numbers.end();
  return is_series && (numbers.size() > 1 || numbers[0] == 0) ? std::optional(numbers[0]) : std::nullopt;
}

std::string cells_text(const Row& row) {
  constexpr std::size_t kMostShown = 12;
  std::vector<std::string> cells;
  for (std::size_t i = 0; i < std::min(row.width(), kMostShown); ++i) cells.push_back(quote(row.cells[i]));
  return join(cells, ", ") + (row.width() > kMostShown ? " and more" : "");
}

class LayoutFinder {
 public:
  LayoutFinder(std::span<const Row> rows, const std::vector<Port>& ports, const TableOptions& options)
      : rows_(rows), options_(options) {
    for (Port port : ports) {
      if (port.shape.empty()) {
        refuse_row(rows[0], "no column can fill ", quote(port.name),
                   ", which is one scalar; give it as -i NAME=FILE.npy");
      }
      port.shape.erase(port.shape.begin());
      layout_.inputs.push_back({std::move(port), {}});
    }
    std::map<std::size_t, std::size_t> rows_by_width;
    for (const Row& row : rows) {
      if (++rows_by_width[row.width()] >= rows_by_width[usual_width_]) usual_width_ = row.width();
    }
    first_data_ = count_titles();
  }

  TableLayout find() && {
    const bool by_name = options_.columns.empty() && options_.header != "no" && find_header_of_inputs();
    if (!by_name && !find_header_of_options()) find_header_by_content();
    const Row& first = header_ != nullptr ? *header_ : rows_[first_data_];
    if (header_ != nullptr) {
      first_data_ = header_ - rows_.data() + 1;
      layout_.header.assign(first.cells.begin(), first.cells.begin() + static_cast<std::ptrdiff_t>(first.width()));
    }
    layout_.data_line = first.line + (header_ != nullptr ? 1 : 0);
    layout_.width = header_ != nullptr ? first.width() : usual_width_;
    if (&first != rows_.data()) {
      layout_.notes.push_back(
          concat("the text before line ", first.line, " is taken for a title: ", cells_text(rows_[0])));
    }
    find_blank_columns();
    for (const std::string& id : options_.ids) layout_.id_columns.push_back(column_called(id, "--id", first));
    // pandas and R write the names of the rows first, under no name.
    const bool names_rows = header_ != nullptr && first.cell(0).empty() && !is_blank(0);
    if (names_rows && options_.ids.empty()) layout_.id_columns.push_back(0);
    if (!by_name) share_out(options_.columns.empty() ? other_columns(names_rows) : chosen_columns(first), first);
    if (!by_name && options_.columns.empty() && header_ != nullptr) note_order();
    for (InputColumns& input : layout_.inputs) close_open_axes(input);
    return std::move(layout_);
  }

 private:
  [[nodiscard]] std::span<const Row> top() const { return rows_.first(std::min(rows_.size(), kMostTitleRows)); }
  [[nodiscard]] bool takes_only_text() const {
    return std::ranges::all_of(layout_.inputs,
                               [](const InputColumns& input) { return input.port.dtype == DType::string; });
  }

  // No example may pass for a title. So that is narrower than the table, or an empty line sets it off from a header.
  [[nodiscard]] std::size_t count_titles() const {
    constexpr std::size_t kMostWideTitles = 3;
    std::size_t count = 0;
    for (std::size_t i = 1; i <= kMostWideTitles && i < rows_.size() && is_all_text(rows_[i - 1]); ++i) {
      if (rows_[i].line > rows_[i - 1].line + 1 && is_all_text(rows_[i]) && !takes_only_text()) count = i;
    }
    const auto is_narrow = [&](const Row& row) {
      return row.width() < usual_width_ && std::ranges::any_of(row.cells, is_text);
    };
    const auto wide = std::find_if_not(top().begin() + static_cast<std::ptrdiff_t>(count), top().end(), is_narrow);
    if (wide == top().end()) return 0;
    if (is_all_text(*wide)) return wide - top().begin();
    // Without a header, a row with a number may be an example, and so may an id whose other cells are empty.
    const auto is_title = [&](const Row& row) {
      return is_all_text(row) &&
             (row.cells.size() < usual_width_ || (options_.ids.empty() && options_.columns.empty()));
    };
    return std::find_if_not(top().begin(), wide, is_title) - top().begin();
  }

  // The rows that may be the header. Text above one with the inputs' names is no example where they take numbers.
  [[nodiscard]] std::span<const Row> possible_headers() const {
    std::size_t last = first_data_;
    while (last + 1 < top().size() && is_all_text(rows_[last]) && !takes_only_text()) ++last;
    return rows_.first(last + 1);
  }

  [[nodiscard]] bool is_blank(std::size_t column) const {
    return std::ranges::count(layout_.blank_columns, column) > 0;
  }

  bool find_header_of_inputs() {
    const Row* nearest = rows_.data();
    std::vector<std::string> fewest_missing;
    for (const Row& row : possible_headers()) {
      const Names names(row);
      std::vector<std::string> missing;
      for (InputColumns& input : layout_.inputs) {
        const auto columns = columns_named_after(input.port, names);
        if (columns) input.columns = *columns;
        if (!columns) missing.push_back(quote(input.port.name));
      }
      if (missing.empty()) {
        header_ = &row;
        return true;
      }
      const bool is_wider =
          missing.size() == fewest_missing.size() && nearest->width() < std::min(row.width(), usual_width_);
      if (fewest_missing.empty() || missing.size() < fewest_missing.size() || is_wider) {
        fewest_missing = std::move(missing);
        nearest = &row;
      }
    }
    if (layout_.inputs.size() == 1) return false;
    refuse_row(*nearest, "no column is named ", join(fewest_missing, ", "), ", which the model takes; this row has ",
               cells_text(*nearest), ". Name the columns so, or list them in the order of the inputs with --columns");
  }

  bool find_header_of_options() {
    if (options_.header == "no") {
      first_data_ = 0;
      return true;
    }
    for (const auto* words : {&options_.columns, &options_.ids}) {
      for (const std::string& word : *words) {
        for (const Row& row : position_in(word) ? std::span<const Row>() : possible_headers()) {
          if (!Names(row).find(word)) continue;
          header_ = &row;
          return true;
        }
      }
    }
    return false;
  }

  void find_header_by_content() {
    const Row& first = rows_[first_data_];
    const Row* const second = first_data_ + 1 < rows_.size() ? &first + 1 : nullptr;
    const auto ask = [&](std::string_view doubt, std::string_view otherwise = "") {
      refuse_row(first, "this may be ", doubt, ": ", cells_text(first), ". Give --header yes or --header no",
                 otherwise);
    };
    if (options_.header == "yes") {
      header_ = &first;
    } else if (layout_.inputs[0].port.dtype == DType::string) {
      ask("a header or the first example", ", or name the column with --columns");
    } else if (is_all_text(first) && first.width() >= usual_width_) {
      header_ = &first;
      if (second != nullptr && is_all_text(*second)) {
        refuse_row(*second, "this row has no number, but follows the header: ", cells_text(*second),
                   ". Correct it, or if it is the header below a title, give --skip-lines ", second->line - 1);
      }
    } else if (const auto start = second != nullptr ? first_of_series(first) : std::nullopt) {
      constexpr std::int64_t kYearOrWavelength = 100;
      if (first.cell(0).empty() && !second->cell(0).empty()) {
        header_ = &first;  // With an index below its empty corner.
      } else if (*start == 0) {
        ask("an example, or the header that pandas gives an array");
      } else if (*start >= kYearOrWavelength && !first_of_series(*second)) {
        ask("an example, or a header of numbers");
      }
    }
  }

  // Without a header, only those at the left: an empty column among the others holds missing values.
  void find_blank_columns() {
    for (std::size_t column = 0; column < layout_.width; ++column) {
      const auto is_empty = [&](const Row& row) { return row.cell(column).empty(); };
      if ((header_ == nullptr || is_empty(*header_)) && std::ranges::all_of(rows_.subspan(first_data_), is_empty)) {
        layout_.blank_columns.push_back(column);
      } else if (header_ == nullptr) {
        break;
      }
    }
  }

  [[nodiscard]] std::size_t column_called(const std::string& word, std::string_view option, const Row& first) const {
    std::optional<std::size_t> column = header_ != nullptr ? Names(*header_).find(word) : std::nullopt;
    if (!column) column = position_in(word);
    if (!column || *column >= layout_.width) {
      refuse_row(first, option, " names ", quote(word), ", which is no column; this row has ", cells_text(first));
    }
    return *column;
  }

  [[nodiscard]] std::vector<std::size_t> chosen_columns(const Row& first) const {
    std::vector<std::size_t> columns;
    columns.reserve(options_.columns.size());
    const std::optional<Names> names = header_ != nullptr ? std::optional<Names>(*header_) : std::nullopt;
    for (const std::string& word : options_.columns) {
      const std::optional<std::size_t> named = names ? names->find(word) : std::nullopt;
      columns.push_back(named ? *named : column_called(word, "--columns", first));
    }
    return columns;
  }

  [[nodiscard]] std::vector<std::size_t> other_columns(bool without_first) const {
    std::vector<std::size_t> columns;
    for (std::size_t column = without_first ? 1 : 0; column < layout_.width; ++column) {
      if (!is_blank(column) && std::ranges::count(layout_.id_columns, column) == 0) columns.push_back(column);
    }
    return columns;
  }

  void share_out(const std::vector<std::size_t>& columns, const Row& first) {
    const Port& port = layout_.inputs[0].port;
    if (layout_.inputs.size() == 1 && open_axes(port) == 1 && !columns.empty() &&
        columns.size() % known_values(port) == 0) {
      layout_.inputs[0].columns = columns;
      return;
    }
    std::size_t needed = 0;
    for (const InputColumns& input : layout_.inputs) needed += std::min(known_values(input.port), SIZE_MAX / 1024);
    if (needed != columns.size()) {
      refuse_row(first, "there ", columns.size() == 1 ? "is " : "are ", count_text(columns.size(), "column"),
                 " of values, but the model takes ", number_text(needed), " for each example; this row has ",
                 cells_text(first), ". Choose the columns with --columns, or set one aside with --id",
                 needed == 1 ? "; for decimal commas in one column, give --decimal ," : "");
    }
    auto next = columns.begin();
    for (InputColumns& input : layout_.inputs) {
      input.columns.assign(next, next + static_cast<std::ptrdiff_t>(known_values(input.port)));
      next += std::ssize(input.columns);
    }
  }

  // The model does not know its features' names, so it cannot tell if they come in another order.
  void note_order() {
    constexpr std::size_t kMostNamed = 6;
    const auto& [port, columns] = layout_.inputs[0];
    std::vector<std::string> names;
    for (std::size_t i = 0; i < std::min(columns.size(), kMostNamed); ++i)
      names.push_back(layout_.column_text(columns[i]));
    if (columns.size() == 1) return;
    layout_.notes.push_back(concat(quote(port.name), " gets the columns in the file's order: ", join(names, ", "),
                                   columns.size() > kMostNamed ? " and so on" : "", "; --columns sets the order"));
  }

  void close_open_axes(InputColumns& input) {
    Port& port = input.port;
    if (open_axes(port) == 0) return;
    const auto length = static_cast<std::int64_t>(input.columns.size() / known_values(port));
    std::replace(port.shape.begin(), port.shape.end(), std::int64_t{-1}, length);
    layout_.notes.push_back(
        concat("each row is one example, which gives ", quote(port.name), " the shape ", shape_text(port.shape)));
  }

  std::span<const Row> rows_;
  const TableOptions& options_;
  TableLayout layout_;
  std::size_t usual_width_ = 0;
  const Row* header_ = nullptr;
  std::size_t first_data_ = 0;
};

}  // namespace

std::string TableLayout::column_text(std::size_t column) const {
  return column < header.size() && !header[column].empty() ? quote(header[column]) : concat(column + 1);
}

TableLayout find_layout(std::span<const Row> rows, const std::vector<Port>& ports, const TableOptions& options) {
  return LayoutFinder(rows, ports, options).find();
}

}  // namespace weightmap::cli
