#include "tools/cli/weightmap/predict/prediction_report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "runtime/src/base/message.h"
#include "tools/cli/common/json_writer.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/table.h"
#include "tools/cli/common/text.h"
#include "tools/cli/weightmap/predict/output_elements.h"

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

  std::vector<Table::Column> columns;
  if (prediction.stacked) columns.push_back({"model"});
  columns.push_back({"example", kRight});
  if (ranked) columns.push_back({"argmax", kRight});
  if (!is_text && width > kMostColumns) columns.insert(columns.end(), {{"max", kRight}, {"min", kRight}});
  const std::size_t shown = width > kMostColumns ? kMostColumns / 2 : width;
  for (std::size_t i = 0; i < shown; ++i)
    columns.push_back({concat('[', i, ']'), is_text ? Table::Align::left : kRight});

  Table table(columns);
  for (std::size_t row = 0; row < std::min(rows, kMostRows); ++row) {
    std::vector<std::string> cells =
        is_text ? string_cells(array, row * width, shown) : number_cells(array, row * width, width, shown, ranked);
    cells.insert(cells.begin(), concat(row % examples));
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

}  // namespace

void print_prediction(const Prediction& prediction) {
  for (const NamedArray& output : prediction.outputs) {
    const bool printed = prediction.written_to.empty();
    if (printed && &output != prediction.outputs.data()) print_line();
    print_line(printable(output.name), ": ", output.view.dtype(), ' ', shape_text(output.view.shape()),
               printed ? "" : " -> ", printable(prediction.written_to));
    if (printed) print_values(output.view, prediction);
  }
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
    json.field("shape", output.view.shape());
    std::size_t position = 0;
    if (prediction.written_to.empty()) write_values(json.key("values"), output.view, 0, position);
    json.end_object();
  }
  json.end_array();
  if (!prediction.profiles.empty()) write_profiles(json, prediction.profiles);
  json.end_object().print();
}

}  // namespace weightmap::cli
