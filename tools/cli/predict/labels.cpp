#include "tools/cli/predict/labels.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "converter/src/io/decimal.h"
#include "converter/src/io/input_file.h"
#include "converter/src/io/json/json.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"
#include "tools/cli/predict/output_elements.h"
#include "tools/cli/predict/rows.h"

namespace weightmap::cli {
namespace {

namespace json = converter::json;

std::vector<std::string> labels_in_lines(std::string_view text, const std::string& path) {
  std::vector<std::string> names;
  for (std::size_t start = 0; (start = text.find_first_not_of(" \t\r\n", start)) != std::string_view::npos;) {
    const std::string_view line = text.substr(start, text.find_first_of("\r\n", start) - start);
    if (!json::is_utf8(line)) {
      fail(ErrorCode::invalid_argument, printable(path), ": ", quote(line), " is not UTF-8; save the file as that");
    }
    names.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
    start += line.size();
  }
  return names;
}

// ImageNet's index has ["n01440764", "tench"] for each class.
std::string label_of(const json::Value& value) {
  const json::Value& name = value.is_array() && !value.as_array().empty() ? value.as_array().back() : value;
  return name.is_number() ? json::write(name) : name.as_string();
}

std::vector<std::string> labels_in_json(const json::Value& root) {
  std::vector<std::string> names;
  if (root.is_array()) {
    for (const json::Value& value : root.as_array()) names.push_back(label_of(value));
    return names;
  }
  std::multimap<double, std::string> by_index;
  for (const auto& [key, value] : root.as_object()) {
    if (value.is_number()) {
      by_index.emplace(value.as_number(), key);
    } else {
      by_index.emplace(converter::parse_double(key).value_or(-1), label_of(value));
    }
  }
  for (const auto& [index, name] : by_index) {
    if (index != static_cast<double>(names.size())) {
      fail(ErrorCode::invalid_argument, "the classes must be numbered from 0 without gaps, but ", quote(name),
           " is not");
    }
    names.push_back(name);
  }
  return names;
}

void keep_best(std::vector<RankedClass>& classes, std::size_t top) {
  // NaN comes first, as it does in NumPy's argmax, so that it is seen.
  const auto order = [](const RankedClass& each) {
    return std::pair(std::isnan(each.score) ? -HUGE_VALF : -each.score, each.index);
  };
  top = std::min(top, classes.size());
  std::partial_sort(classes.begin(), classes.begin() + static_cast<std::ptrdiff_t>(top), classes.end(),
                    [&](const RankedClass& a, const RankedClass& b) { return order(a) < order(b); });
  classes.resize(top);
}

}  // namespace

Labels::Labels(const std::string& path) : path_(path) {
  const std::string bytes = converter::InputFile(path).read_whole(json::kMaxSize);
  if (!path.ends_with(".json")) {
    names_ = labels_in_lines(json::to_utf8(bytes), path);
    return;
  }
  const json::Value root = json::parse(bytes, printable(path));
  try {
    names_ = labels_in_json(root);
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, printable(path), ": holds no list of labels: ", error.what());
  }
}

std::vector<RankedClass> Labels::from_one_number(double number, bool is_index) const {
  if (number < 0 || number > static_cast<double>(names_.size()) - 1) {
    fail(ErrorCode::invalid_argument, printable(path_), ": has ", count_text(names_.size(), "label"),
         ", but the model gives ", number, is_index ? ", which is none of their numbers" : ", which is no probability");
  }
  if (is_index) return {{static_cast<std::size_t>(number), names_[static_cast<std::size_t>(number)], NAN}};
  return {{0, names_[0], static_cast<float>(1 - number)}, {1, names_[1], static_cast<float>(number)}};
}

Ranking Labels::rank(const std::vector<NamedArray>& outputs, std::size_t examples, std::size_t top) const {
  auto output = std::ranges::find_if(outputs, [&](const NamedArray& each) {
    return each.view.dtype() == DType::f32 && element_count(each.view) == examples * names_.size();
  });
  const bool has_scores = output != outputs.end();
  if (!has_scores) output = outputs.begin();
  const bool is_index = output->view.dtype() != DType::f32 && output->view.dtype() != DType::string;
  const OutputRows rows(*output, false, examples);
  const bool is_probability = output->view.dtype() == DType::f32 && names_.size() == 2;
  if (!has_scores && (outputs.size() > 1 || rows.width != 1 || !(is_index || is_probability))) {
    fail(ErrorCode::invalid_argument, printable(path_), ": has ", count_text(names_.size(), "label"),
         ", but the output ", quote(output->name), " has ", count_text(rows.width, "value"),
         " for each example; give one label on each line");
  }
  Ranking ranking(examples);
  std::vector<RankedClass> classes;
  for (std::size_t row = 0; row < examples; ++row) {
    classes.clear();
    if (!has_scores) classes = from_one_number(element(output->view, row), is_index);
    for (std::size_t i = 0; has_scores && i < names_.size(); ++i) {
      classes.push_back({i, names_[i], output->view.values<float>()[rows.position(row, i)]});
    }
    keep_best(classes, top);
    ranking[row] = classes;
  }
  return ranking;
}

}  // namespace weightmap::cli
