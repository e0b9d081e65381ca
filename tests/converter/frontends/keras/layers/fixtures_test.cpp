// Converts each model of tests/fixtures/layers, and compares its predictions with those of the Keras that wrote it.
#include <weightmap/convert.h>
#include <weightmap/weightmap.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap {
namespace {

namespace fs = std::filesystem;

template <typename T>
std::vector<double> widened(const ArrayView& array) {
  const auto values = array.values<T>();
  return {values.begin(), values.end()};
}

std::vector<double> elements_of(const ArrayView& array) {
  if (array.dtype() == DType::boolean) return widened<bool>(array);
  if (array.dtype() == DType::i32) return widened<std::int32_t>(array);
  if (array.dtype() == DType::i64) return widened<std::int64_t>(array);
  return widened<float>(array);
}

struct Run {
  std::map<int, ArrayView> inputs;
  std::map<int, std::pair<std::string, ArrayView>> outputs;
};

/// From arrays named RUN.input.N and RUN.output.N.CASE.
std::map<int, Run> runs_in(const Model& recorded) {
  std::map<int, Run> runs;
  for (const auto& tensor : recorded.tensors()) {
    const std::string name(tensor.name());
    const ArrayView array(tensor.dtype(), tensor.shape(), tensor.bytes());
    const std::vector<std::string_view> fields = converter::keras::split(name, '.');
    INFO(name);
    REQUIRE(fields.size() >= 3);
    Run& run = runs[std::stoi(std::string(fields[0]))];
    const int position = std::stoi(std::string(fields[2]));
    if (fields[1] == "input") {
      run.inputs.emplace(position, array);
    } else {
      REQUIRE(std::string(fields[1]) == "output");
      run.outputs.emplace(position, std::pair(name, array));
    }
  }
  return runs;
}

void check_output(const ArrayView& found, const ArrayView& expected, const Port& port) {
  CHECK(dtype_name(found.dtype()) == dtype_name(expected.dtype()));
  CHECK(shape_text(found.shape()) == shape_text(expected.shape()));
  CHECK(std::ranges::equal(port.shape, expected.shape(),
                           [](auto declared, auto length) { return declared < 0 || declared == length; }));
  if (!std::ranges::equal(found.shape(), expected.shape())) return;
  const std::vector<double> ours = elements_of(found);
  const std::vector<double> theirs = elements_of(expected);
  double largest = 0;
  double error = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    largest = std::max(largest, std::abs(theirs[i]));
    error = std::isnan(ours[i]) ? HUGE_VAL : std::max(error, std::abs(ours[i] - theirs[i]));
  }
  CHECK(error <= 1e-4 * largest);
}

void check_fixture(const fs::path& source, const fs::path& architecture = {}) {
  const test::ScratchFolder folder;
  ConvertOptions options;
  options.architecture = architecture;
  options.require_graph = true;
  convert(source, folder / "model.wmap", options);
  convert(fs::path(source).replace_extension(".npz"), folder / "recorded.wmap");
  const Model model = Model::open(folder / "model.wmap");
  const Model recorded = Model::open(folder / "recorded.wmap");
  const GraphInfo graph = describe_graph(model);
  Predictor predictor(model);
  const std::map<int, Run> runs = runs_in(recorded);
  REQUIRE_FALSE(runs.empty());
  for (const auto& [number, run] : runs) {
    std::vector<ArrayView> inputs;
    for (const auto& [position, array] : run.inputs) inputs.push_back(array);
    const Outputs outputs = predictor.run(inputs);
    INFO(source);
    REQUIRE(outputs.size() == run.outputs.size());
    for (const auto& [position, expected] : run.outputs) {
      INFO(expected.first);
      check_output(outputs[position], expected.second, graph.outputs[position]);
    }
  }
}

/// Such as "layers/keras3/masks": the path of each fixture that predicts, without a suffix.
std::set<std::string> listed_fixtures() {
  std::set<std::string> names;
  std::ifstream releases(test::fixture("layers/groups.txt"));
  for (std::string line; std::getline(releases, line);) {
    std::istringstream words(line);
    std::string release;
    words >> release;
    for (std::string group; words >> group;) {
      if (group != "unknown") names.insert(concat("layers/", release, "/", group));  // That one has no graph.
    }
  }
  return names;
}

void check_fixture_named_as_this_test() {
  const std::string name = Catch::getResultCapture().getCurrentTestName();
  const fs::path archive = test::fixture(name + ".keras");
  check_fixture(fs::exists(archive) ? archive : test::fixture(name + ".h5"));
}

/// Makes a test case of each, so that `keras_layers_tests layers/keras3/masks` runs one.
[[maybe_unused]] const bool kFixturesAreRegistered = [] {
  static const std::set<std::string> names = listed_fixtures();
  for (const std::string& name : names) {
    REGISTER_TEST_CASE(check_fixture_named_as_this_test, name, "[fixture]");
  }
  return true;
}();

TEST_CASE("groups.txt lists exactly the fixtures that have recorded outputs") {
  std::set<std::string> recorded;
  for (const auto& entry : fs::recursive_directory_iterator(test::fixture("layers"))) {
    const fs::path& path = entry.path();
    if (path.extension() != ".npz") continue;
    recorded.insert(concat("layers/", path.parent_path().filename().string(), "/", path.stem().string()));
  }
  REQUIRE_FALSE(recorded.empty());
  CHECK(recorded == listed_fixtures());
}

TEST_CASE("cuDNN weights are recognised under the architecture of plain layers") {
  check_fixture(test::fixture("layers/tf2/cudnn.h5"), test::fixture("layers/tf2/cudnn_as_plain.json"));
}

}  // namespace
}  // namespace weightmap
