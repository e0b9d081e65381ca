#include "tools/cli/predict/table_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "converter/src/io/decimal.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"
#include "tools/cli/predict/output_elements.h"

namespace weightmap::cli {
namespace {

// A signed number is no formula, and should stay a number.
bool looks_like_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || std::string_view("=+-@").find(text[first]) == std::string_view::npos)
    return false;
  return !std::isfinite(converter::parse_double(text).value_or(NAN));
}

std::vector<std::string> column_names(const std::vector<OutputRows>& outputs) {
  std::vector<std::string> names;
  for (const OutputRows& output : outputs) {
    for (std::size_t i = 0; i < output.models * output.width; ++i) {
      names.push_back(concat(output.models > 1 ? concat("model", i / output.width, '_') : "", output.array.name,
                             output.width > 1 ? concat('_', i % output.width) : ""));
    }
  }
  return names;
}

}  // namespace

TableWriter::TableWriter(const std::string& path) : delimiter_(path.ends_with(".tsv") ? '\t' : ',') {
  if (path != "-") file_.emplace(path);
}

void TableWriter::add_text(std::string_view text) {
  // A spreadsheet may be set to split at any of these, whichever this file has.
  const bool quoted = text.empty() || text.find_first_of(",;\t\"\r\n") != std::string_view::npos ||
                      text.front() == ' ' || text.back() == ' ';
  if (quoted) text_ += '"';
  if (looks_like_formula(text)) text_ += '\'';
  for (const char each : text) text_.append(each == '"' ? 2 : 1, each);
  if (quoted) text_ += '"';
  text_ += delimiter_;
}

template <typename Number>
void TableWriter::add_number(Number number) {
  if (!std::isfinite(number)) {
    text_ += std::isnan(number) ? "NaN" : number < 0 ? "-1e999" : "1e999";  // "-inf" would be a formula.
  } else {
    std::array<char, 32> digits{};
    text_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }
  text_ += delimiter_;
}

void TableWriter::add_element(const ArrayView& array, std::size_t position) {
  switch (array.dtype()) {
    case DType::f32:
      return add_number(array.values<float>()[position]);
    case DType::i64:
      return add_number(array.values<std::int64_t>()[position]);
    case DType::u64:
      return add_number(array.values<std::uint64_t>()[position]);
    case DType::string:
      return add_text(array.values<std::string_view>()[position]);
    default:
      return add_number(static_cast<std::int64_t>(element(array, position)));
  }
}

void TableWriter::end_row() {
  constexpr std::size_t kWorthWriting = std::size_t{1} << 16;
  text_.back() = '\n';
  if (text_.size() >= kWorthWriting) flush();
}

void TableWriter::flush() {
  file_ ? file_->write(std::as_bytes(std::span(text_))) : print(text_);
  text_.clear();
}

void TableWriter::start_batch(const std::vector<IdColumn>& ids, const std::vector<std::string>& columns) {
  if (column_count_ && *column_count_ != columns.size()) {
    fail(ErrorCode::unsupported, "the model gives ", *column_count_, " values for some examples and ", columns.size(),
         " for others, which make no table; give the examples one size, or predict them apart");
  }
  if (std::exchange(column_count_, columns.size())) return;
  for (const IdColumn& id : ids) add_text(id.name);
  for (const std::string& name : columns) add_text(name);
  if (!text_.empty()) end_row();
}

void TableWriter::write(const std::vector<IdColumn>& ids, const std::vector<OutputRows>& outputs) {
  start_batch(ids, column_names(outputs));
  for (std::size_t row = 0; row < outputs[0].rows; ++row) {
    for (const IdColumn& id : ids) add_text(id.cells[row]);
    for (const OutputRows& output : outputs) {
      for (std::size_t i = 0; i < output.models * output.width; ++i)
        add_element(output.array.view, output.position(row, i));
    }
    end_row();
  }
  flush();
}

void TableWriter::write(const std::vector<IdColumn>& ids, const Ranking& ranking) {
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < (ranking.empty() ? 1 : ranking[0].size()); ++i) {
    for (const char* name : {"label", "score"}) columns.push_back(i == 0 ? name : concat(name, '_', i + 1));
  }
  start_batch(ids, columns);
  for (std::size_t row = 0; row < ranking.size(); ++row) {
    for (const IdColumn& id : ids) add_text(id.cells[row]);
    for (const RankedClass& best : ranking[row]) {
      add_text(best.label);
      add_number(best.score);
    }
    end_row();
  }
  flush();
}

void TableWriter::finish() {
  if (file_) file_->commit();
}

}  // namespace weightmap::cli
