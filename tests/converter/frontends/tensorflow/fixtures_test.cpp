// Each folder graphs/MODULE/CASE of tests/fixtures is a test of that name. See graphs/fixture.py.
#include <weightmap/convert.h>
#include <weightmap/npy.h>
#include <weightmap/weightmap.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "converter/src/io/json/json.h"
#include "runtime/src/base/message.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap {
namespace {

namespace fs = std::filesystem;
namespace json = converter::json;

template <typename First, typename... Others>
std::vector<double> elements_as(const ArrayView& array) {
  if constexpr (sizeof...(Others) > 0) {
    if (array.dtype() != dtype_of<First>()) return elements_as<Others...>(array);
  }
  const auto values = array.values<First>();
  return {values.begin(), values.end()};
}

std::vector<double> elements_of(const ArrayView& array) {
  return elements_as<bool, std::int8_t, std::uint8_t, std::int16_t, std::int32_t, double, float>(array);
}

template <typename T>
std::vector<T> exact_elements(const ArrayView& array) {
  return {array.values<T>().begin(), array.values<T>().end()};
}

// Floats may differ by 1e-4 of the largest finite one. Anything else must be equal.
void check_output(const ArrayView& found, const ArrayView& expected, const Port& port) {
  const bool is_float = expected.dtype() == DType::f32 || expected.dtype() == DType::f64;
  CHECK(dtype_name(found.dtype()) == dtype_name(is_float ? DType::f32 : expected.dtype()));
  CHECK(shape_text(found.shape()) == shape_text(expected.shape()));
  CHECK(std::ranges::equal(port.shape, expected.shape(),
                           [](auto declared, auto length) { return declared < 0 || declared == length; }));
  if (!std::ranges::equal(found.shape(), expected.shape())) return;
  if (expected.dtype() == DType::string) {
    CHECK(exact_elements<std::string_view>(found) == exact_elements<std::string_view>(expected));
    return;
  }
  if (expected.dtype() == DType::i64) {
    CHECK(exact_elements<std::int64_t>(found) == exact_elements<std::int64_t>(expected));
    return;
  }
  const std::vector<double> ours = elements_of(found);
  const std::vector<double> theirs = elements_of(expected);
  double largest = 0;
  for (const double element : theirs) largest = std::isfinite(element) ? std::max(largest, std::abs(element)) : largest;
  const double tolerance = is_float ? 1e-4 * largest : 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const bool both_nan = std::isnan(ours[i]) && std::isnan(theirs[i]);
    if (ours[i] == theirs[i] || both_nan || std::abs(ours[i] - theirs[i]) <= tolerance) continue;
    FAIL_CHECK("element " << i << " is " << ours[i] << ", but " << theirs[i] << " in TensorFlow");
    break;
  }
}

std::vector<std::string> texts_in(const json::Value& list) {
  std::vector<std::string> texts;
  if (!list.is_array()) return texts;
  for (const json::Value& item : list.as_array()) texts.emplace_back(item.text());
  return texts;
}

ConvertOptions options_from(const json::Value& given) {
  ConvertOptions options{.signature = std::string(given["signature"].text()),
                         .input_nodes = texts_in(given["input_nodes"]),
                         .output_nodes = texts_in(given["output_nodes"])};
  if (given["fix"].is_object()) {
    for (const auto& [name, value] : given["fix"].as_object()) options.fix[name] = value.as_number();
  }
  if (given["define"].is_object()) {
    for (const auto& [name, text] : given["define"].as_object()) options.define[name] = text.as_string();
  }
  return options;
}

// The arrays whose names start with `prefix`, by the rest of their names.
std::map<std::string, ArrayView> arrays_under(const std::vector<NamedArray>& recorded, const std::string& prefix) {
  std::map<std::string, ArrayView> arrays;
  for (const NamedArray& array : recorded) {
    if (array.name.starts_with(prefix)) arrays.emplace(array.name.substr(prefix.size()), array.view);
  }
  return arrays;
}

void require_names(const std::vector<Port>& ports, const std::map<std::string, ArrayView>& arrays) {
  std::set<std::string> found;
  std::set<std::string> expected;
  for (const Port& port : ports) found.emplace(port.name);
  for (const auto& [name, array] : arrays) expected.insert(name);
  REQUIRE(found == expected);
}

std::vector<ArrayView> inputs_among(const std::map<std::string, ArrayView>& given, const GraphInfo& graph) {
  require_names(graph.inputs, given);
  std::vector<ArrayView> inputs;
  for (const Port& port : graph.inputs) inputs.push_back(given.at(port.name));
  return inputs;
}

void check_operations(const GraphInfo& graph, const json::Value& counts) {
  if (!counts.is_object()) return;
  for (const auto& [kind, count] : counts.as_object()) {
    INFO("operations of the kind " << kind);
    CHECK(std::ranges::count(graph.operations, kind, &OperationInfo::kind) == count.as_integer());
  }
}

void check_runs(const Model& model, const std::vector<NamedArray>& recorded, std::size_t check,
                const json::Value& expectation) {
  const GraphInfo graph = describe_graph(model);
  check_operations(graph, expectation["operations"]);
  const bool streaming = expectation.contains("streaming");
  Predictor predictor(model, {.streaming = streaming});
  const std::int64_t run_count = expectation["runs"].as_integer();
  REQUIRE(run_count > 0);
  for (std::int64_t run = 0; run < run_count; ++run) {
    INFO("run " << run);
    if (run % 3 == 2) {  // Another predictor must be able to go on.
      const PredictorState state = predictor.take_state();
      predictor = Predictor(model, {.streaming = streaming});
      predictor.put_state(state);
    }
    const auto given = arrays_under(recorded, concat(check, '.', run, ".input."));
    const auto expected = arrays_under(recorded, concat(check, '.', run, ".output."));
    require_names(graph.outputs, expected);
    const Outputs outputs = predictor.run(inputs_among(given, graph));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      INFO("output " << graph.outputs[i].name);
      Port port = graph.outputs[i];
      if (streaming && port.shape.size() > 2) port.shape[1] = -1;  // A chunk has other steps than are declared.
      check_output(outputs[i], expected.at(std::string(port.name)), port);
    }
  }
  const std::vector<std::string> phrases = texts_in(expectation["failures"]);
  for (std::size_t i = 0; i < phrases.size(); ++i) {
    const auto inputs = inputs_among(arrays_under(recorded, concat(check, ".failure", i, '.')), graph);
    CHECK_THROWS_WITH(predictor.run(inputs), test::mentions(phrases[i]));
  }
}

void check_folder(const fs::path& folder) {
  const test::ScratchFolder scratch;
  const json::Value checks = json::parse(test::read_file(folder / "expected.json"), "expected.json");
  const auto recorded = fs::exists(folder / "runs.npz") ? read_arrays(folder / "runs.npz") : std::vector<NamedArray>();
  REQUIRE_FALSE(checks.as_array().empty());
  for (std::size_t number = 0; number < checks.as_array().size(); ++number) {
    const json::Value& check = checks.as_array()[number];
    const fs::path source = folder / check["source"].text();
    INFO("line " << number + 2 << " of expected.json: " << json::write(check).substr(0, 200));
    const ConvertSummary summary = convert(source, scratch / "model.wmap", options_from(check["options"]));
    CHECK(compare_with_source(scratch / "model.wmap", source).empty());
    if (check["refusal"].is_array()) {
      CHECK_FALSE(summary.no_graph_reason.empty());
      for (const std::string& phrase : texts_in(check["refusal"])) {
        CHECK_THAT(summary.no_graph_reason, test::mentions(phrase));
      }
      continue;
    }
    INFO(summary.no_graph_reason);
    CHECK(summary.no_graph_reason.empty());
    if (!summary.no_graph_reason.empty()) continue;
    std::string notes;
    for (const std::string& note : summary.notes) notes += note + "\n";
    if (check["note"].is_string()) CHECK_THAT(notes, test::mentions(std::string(check["note"].text())));
    check_runs(Model::open(scratch / "model.wmap"), recorded, number, check);
  }
}

void check_folder_named_as_this_test() { check_folder(test::fixture(Catch::getResultCapture().getCurrentTestName())); }

const std::set<std::string>& fixture_names() {
  static const std::set<std::string> names = [] {
    std::set<std::string> found;
    for (const auto& entry : fs::recursive_directory_iterator(test::fixture("graphs"))) {
      if (entry.path().filename() != "expected.json") continue;
      const fs::path folder = entry.path().parent_path();
      found.insert("graphs" / folder.parent_path().filename() / folder.filename());
    }
    return found;
  }();
  return names;
}

[[maybe_unused]] const bool kGraphFixturesAreRegistered = [] {
  for (const std::string& name : fixture_names()) {
    REGISTER_TEST_CASE(check_folder_named_as_this_test, name, "[fixture]");
  }
  return true;
}();

TEST_CASE("the fixtures of graphs are found") { CHECK(fixture_names().contains("graphs/basic/saved_dense")); }

}  // namespace
}  // namespace weightmap
