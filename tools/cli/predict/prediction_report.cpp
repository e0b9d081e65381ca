#include "tools/cli/predict/prediction_report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "runtime/src/base/message.h"
#include "tools/cli/common/json_writer.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/table.h"
#include "tools/cli/common/text.h"
#include "tools/cli/predict/output_elements.h"

namespace weightmap::cli {
namespace {

constexpr std::size_t kMostRows = 40;
constexpr std::size_t kMostColumns = 12;
constexpr auto kRight = Table::Align::right;

std::string value_text(double value) {
  if (value == std::trunc(value) && std::abs(value) < 1e15) return fixed_text(value, 0);
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(),
                std::abs(value) < 1e-3 ? "%.1e"
                : std::abs(value) < 1  ? "%.4f"
                                       : "%.5g",
                value);
  return digits.data();
}

// The cells of one example's numbers.
std::vector<std::string> number_cells(const ArrayView& array, std::size_t first, std::size_t width, std::size_t shown,
                                      bool ranked) {
  const auto value = [&](std::size_t column) { return element(array, first + column); };
  std::size_t largest = 0;
  std::size_t smallest = 0;
  for (std::size_t i = 1; i < width; ++i) {
    if (value(i) > value(largest) || std::isnan(value(i))) largest = i;
    if (value(i) < value(smallest) || std::isnan(value(i))) smallest = i;
  }
  std::vector<std::string> cells;
  if (ranked) cells.push_back(concat(largest));
  if (shown < width) cells.insert(cells.end(), {value_text(value(largest)), value_text(value(smallest))});
  for (std::size_t i = 0; i < shown; ++i) cells.push_back(value_text(value(i)));
  return cells;
}

// The quotes show empty strings and spaces.
std::vector<std::string> string_cells(const ArrayView& array, std::size_t first, std::size_t shown) {
  std::vector<std::string> cells;
  for (const std::string_view text : array.values<std::string_view>().subspan(first, shown)) {
    cells.push_back(concat('"', text, '"'));
  }
  return cells;
}

std::vector<Table::Column> id_columns(const Prediction& prediction) {
  std::vector<Table::Column> columns;
  columns.reserve(prediction.ids.size());
  for (const IdColumn& id : prediction.ids) columns.push_back({printable(id.name)});
  return columns.empty() ? std::vector<Table::Column>{{"example", kRight}} : columns;
}

std::vector<std::string> id_cells(const Prediction& prediction, std::size_t example) {
  std::vector<std::string> cells;
  cells.reserve(prediction.ids.size());
  // A lone example's output may have no batch axis.
  for (const IdColumn& id : prediction.ids) cells.push_back(id.cells[example % id.cells.size()]);
  return cells.empty() ? std::vector{concat(example)} : cells;
}

void print_ranking(const Prediction& prediction) {
  std::vector<Table::Column> columns = id_columns(prediction);
  for (std::size_t i = 0; i < prediction.ranking[0].size(); ++i)
    columns.insert(columns.end(), {{"label"}, {"score", kRight}});
  Table table(columns);
  for (std::size_t example = 0; example < prediction.ranking.size(); ++example) {
    std::vector<std::string> cells = id_cells(prediction, example);
    for (const RankedClass& best : prediction.ranking[example]) {
      cells.insert(cells.end(), {std::string(best.label), value_text(best.score)});
    }
    table.add_row(std::move(cells));
  }
  table.print();
}

std::string agreement_text(const Agreement& agreement) {
  return concat(printable(agreement.output), ": the largest error is ", agreement.largest_error,
                agreement.largest_error > 0 ? concat(", at ", shape_text(agreement.at)) : "", "; ",
                agreement.differing == 0 ? "all" : concat(number_text(agreement.differing), " of"), ' ',
                count_text(agreement.count, "value"), agreement.differing == 0 ? " within" : " past",
                " the tolerance of ", agreement.tolerance);
}

std::vector<std::int64_t> whole_shape(const NamedArray& output, const Prediction& prediction) {
  std::vector<std::int64_t> shape(output.view.shape().begin(), output.view.shape().end());
  if (prediction.in_table && prediction.examples > 1) {
    shape[prediction.stacked ? 1 : 0] = static_cast<std::int64_t>(prediction.examples);
  }
  return shape;
}

// A row for each example, with the position of its largest value, which for a classifier is the answer.
void print_values(const ArrayView& array, const Prediction& prediction) {
  const std::size_t leading_axes = std::min<std::size_t>(prediction.stacked ? 2 : 1, array.shape().size());
  std::size_t rows = 1;
  for (const std::int64_t length : array.shape().first(leading_axes)) rows *= static_cast<std::size_t>(length);
  if (element_count(array) == 0) return;
  const std::size_t width = element_count(array) / rows;
  const std::size_t examples = prediction.stacked ? rows / prediction.files.size() : rows;
  const bool is_text = array.dtype() == DType::string;
  const bool ranked = !is_text && width > 1 && array.shape().size() == leading_axes + 1;

  std::vector<Table::Column> columns = id_columns(prediction);
  if (prediction.stacked) columns.insert(columns.begin(), {"model"});
  if (ranked) columns.push_back({"argmax", kRight});
  if (!is_text && width > kMostColumns) columns.insert(columns.end(), {{"max", kRight}, {"min", kRight}});
  const std::size_t shown = width > kMostColumns ? kMostColumns / 2 : width;
  for (std::size_t i = 0; i < shown; ++i)
    columns.push_back({concat('[', i, ']'), is_text ? Table::Align::left : kRight});

  Table table(columns);
  for (std::size_t row = 0; row < std::min(rows, kMostRows); ++row) {
    std::vector<std::string> cells =
        is_text ? string_cells(array, row * width, shown) : number_cells(array, row * width, width, shown, ranked);
    const std::vector<std::string> ids = id_cells(prediction, row % examples);
    cells.insert(cells.begin(), ids.begin(), ids.end());
    if (prediction.stacked) cells.insert(cells.begin(), prediction.files[row / examples]);
    table.add_row(std::move(cells));
  }
  table.print();
  if (rows > kMostRows || shown < width) {
    print_line("Showing ", std::min(rows, kMostRows) * shown, " of ", number_text(rows * width),
               " values; -o or --json gives all.");
  }
}

void print_profile(const Profile& profile) {
  double total = 0;
  for (const OperationTime& step : profile.operations) total += step.seconds;
  Table table({{"layer"}, {"operation"}, {"output"}, {"time", kRight}, {"share", kRight}, {"GFLOP/s", kRight}});
  for (const OperationTime& step : profile.operations) {
    const bool rated = step.multiply_adds > 0 && step.seconds > 0;
    table.add_row({step.layer, step.kind, shape_text(step.output_shape), duration_text(step.seconds),
                   fixed_text(total > 0 ? 100 * step.seconds / total : 0, 1) + '%',
                   rated ? fixed_text(2e-9 * step.multiply_adds / step.seconds, 1) : ""});
  }
  print_line();
  table.print();
  print_line(printable(profile.file), ": ", count_text(profile.operations.size(), "operation"), " in ",
             duration_text(total), " on the second run; the first took ", duration_text(profile.first_run_seconds));
}

void write_values(JsonWriter& json, const ArrayView& array, std::size_t axis, std::size_t& position) {
  if (axis < array.shape().size()) {
    json.begin_array();
    for (std::int64_t i = 0; i < array.shape()[axis]; ++i) write_values(json, array, axis + 1, position);
    json.end_array();
  } else if (array.dtype() == DType::f32) {
    json.value(array.values<float>()[position++]);
  } else if (array.dtype() == DType::i64) {
    json.value(array.values<std::int64_t>()[position++]);
  } else if (array.dtype() == DType::string) {
    json.value(array.values<std::string_view>()[position++]);
  } else if (array.dtype() == DType::boolean) {
    json.value(element(array, position++) != 0);
  } else {
    json.value(element(array, position++));
  }
}

void write_profiles(JsonWriter& json, const std::vector<Profile>& profiles) {
  json.key("profile").begin_array();
  for (const Profile& profile : profiles) {
    for (const OperationTime& step : profile.operations) {
      json.begin_object().field("file", profile.file).field("layer", step.layer).field("kind", step.kind);
      json.field("output_shape", step.output_shape).field("ms", step.seconds * 1e3);
      json.field("multiply_adds", step.multiply_adds).end_object();
    }
  }
  json.end_array();
}

void write_ids_and_ranking(JsonWriter& json, const Prediction& prediction) {
  if (!prediction.ids.empty()) {
    json.key("ids").begin_array();
    for (const IdColumn& id : prediction.ids)
      json.begin_object().field("name", id.name).field("values", id.cells).end_object();
    json.end_array();
  }
  if (prediction.ranking.empty()) return;
  json.key("best").begin_array();
  for (const std::vector<RankedClass>& classes : prediction.ranking) {
    json.begin_array();
    for (const RankedClass& best : classes) {
      json.begin_object().field("label", best.label).field("index", best.index).field("score", best.score).end_object();
    }
    json.end_array();
  }
  json.end_array();
}

void write_checks(JsonWriter& json, const Prediction& prediction) {
  if (!prediction.failures.empty()) {
    json.key("failures").begin_array();
    for (const UnreadFile& failure : prediction.failures) {
      write_error(json.begin_object().field("file", failure.path), failure.error);
      json.end_object();
    }
    json.end_array();
  }
  if (prediction.agreements.empty()) return;
  json.field("ok", prediction.agrees()).key("comparison").begin_array();
  for (const Agreement& each : prediction.agreements) {
    json.begin_object().field("name", each.output).field("largest_error", each.largest_error).field("at", each.at);
    json.field("tolerance", each.tolerance).field("differing", each.differing).end_object();
  }
  json.end_array();
}

}  // namespace

bool Prediction::agrees() const {
  return std::ranges::all_of(agreements, [](const Agreement& each) { return each.differing == 0; });
}

void print_prediction(const Prediction& prediction) {
  if (prediction.written_to == "-") {
    for (const Agreement& agreement : prediction.agreements) print_note(agreement_text(agreement));
    return;
  }
  const bool printed = prediction.written_to.empty();
  if (!printed || (prediction.ranking.empty() && prediction.agreements.empty())) {
    for (const NamedArray& output : prediction.outputs) {
      if (printed && &output != prediction.outputs.data()) print_line();
      print_line(printable(output.name), ": ", output.view.dtype(), ' ', shape_text(whole_shape(output, prediction)),
                 printed ? "" : " -> ", printable(prediction.written_to));
      if (printed) print_values(output.view, prediction);
    }
  }
  if (!prediction.ranking.empty()) print_ranking(prediction);
  for (const Agreement& agreement : prediction.agreements) print_line(agreement_text(agreement));
  for (const Profile& profile : prediction.profiles) print_profile(profile);
}

void write_prediction(const Prediction& prediction) {
  JsonWriter json;
  json.begin_object().field("files", prediction.files);
  if (!prediction.written_to.empty()) json.field("output", prediction.written_to);
  if (!prediction.notes.empty()) json.field("notes", prediction.notes);
  json.key("outputs").begin_array();
  for (const NamedArray& output : prediction.outputs) {
    json.begin_object().field("name", output.name).field("dtype", dtype_name(output.view.dtype()));
    json.field("shape", whole_shape(output, prediction));
    std::size_t position = 0;
    if (prediction.written_to.empty()) write_values(json.key("values"), output.view, 0, position);
    json.end_object();
  }
  json.end_array();
  write_ids_and_ranking(json, prediction);
  write_checks(json, prediction);
  if (!prediction.profiles.empty()) write_profiles(json, prediction.profiles);
  json.end_object().print();
}

}  // namespace weightmap::cli
