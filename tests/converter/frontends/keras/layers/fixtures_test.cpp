// Converts each model of tests/fixtures/layers, and compares its predictions with those of the Keras that wrote it.
#include <weightmap/convert.h>
#include <weightmap/weightmap.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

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
    Run& run = runs[std::stoi(name)];
    const int position = std::stoi(name.substr(name.find("put.") + 4));
    if (name.find(".input.") != std::string::npos) {
      run.inputs.emplace(position, array);
    } else {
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

TEST_CASE("every layer predicts what its own generation of Keras does") {
  const fs::path folder = test::fixture("layers");
  std::set<fs::path> listed;
  std::ifstream releases(folder / "groups.txt");
  for (std::string line; std::getline(releases, line);) {
    std::istringstream words(line);
    std::string release;
    words >> release;
    for (std::string group; words >> group;) {
      if (group != "unknown") listed.insert(folder / release / (group + ".npz"));  // That one has no graph.
    }
  }
  REQUIRE_FALSE(listed.empty());
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    INFO(entry.path() << " is not in groups.txt");
    if (entry.path().extension() == ".npz") CHECK(listed.contains(entry.path()));
  }
  for (const fs::path& recorded : listed) {
    const fs::path archive = fs::path(recorded).replace_extension(".keras");
    CHECK_NOTHROW(check_fixture(fs::exists(archive) ? archive : fs::path(archive).replace_extension(".h5")));
  }
}

TEST_CASE("cuDNN weights are recognised under the architecture of plain layers") {
  check_fixture(test::fixture("layers/tf2/cudnn.h5"), test::fixture("layers/tf2/cudnn_as_plain.json"));
}

}  // namespace
}  // namespace weightmap
