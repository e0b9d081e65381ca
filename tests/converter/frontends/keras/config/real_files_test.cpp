// Files from each Keras generation, against what that Keras says of them.
#include <weightmap/convert.h>
#include <weightmap/model.h>
#include <weightmap/predictor.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "converter/src/io/json/json.h"
#include "runtime/src/base/message.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::converter {
namespace {

using test::mentions;
using Names = std::vector<std::string>;
namespace fs = std::filesystem;

fs::path sample(const std::string& relative) { return test::fixture("binding/" + relative); }

std::vector<fs::path> whole_models() {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(sample(""))) {
    const fs::path& path = entry.path();
    if ((path.extension() == ".h5" || path.extension() == ".keras") && !path.stem().has_extension())
      files.push_back(path);
  }
  std::ranges::sort(files);
  return files;
}

json::Value expected_for(const fs::path& file) {
  const std::string name = file.filename().string();
  return json::parse(test::read_file(file.parent_path() / (name.substr(0, name.find('.')) + ".expected.json")), name);
}

Model converted(const fs::path& source, const fs::path& architecture = {}) {
  const test::ScratchFolder folder;
  ConvertOptions options;
  options.architecture = architecture;
  convert(source, folder / "model.wmap", options);
  return Model::open(folder / "model.wmap");
}

Names names_of(const Model& model) {
  Names names;
  for (const auto& tensor : model.tensors()) names.emplace_back(tensor.name());
  return names;
}

Names sorted(Names names) {
  std::ranges::sort(names);
  return names;
}

Names contents_of(const Model& model) {
  Names contents;
  for (const auto& tensor : model.tensors()) {
    std::string& text = contents.emplace_back(shape_text(tensor.shape()));
    for (const std::byte byte : tensor.bytes()) {
      for (const int shift : {4, 0}) text += "0123456789abcdef"[std::to_integer<int>(byte) >> shift & 15];
    }
  }
  return contents;
}

std::vector<std::int64_t> shape_of(const json::Value& array) {
  std::vector<std::int64_t> shape;
  for (const json::Value& length : array["shape"].as_array()) shape.push_back(length.as_integer());
  return shape;
}

Names get_weights(const fs::path& file) {
  Names contents;
  const json::Value expected = expected_for(file);
  for (const json::Value& weight : expected["weights"].as_array()) {
    contents.push_back(shape_text(shape_of(weight)) + weight["hex"].as_string());
  }
  return contents;
}

TEST_CASE("Tensors come in the order of get_weights()") {
  const std::vector<fs::path> files = whole_models();
  REQUIRE(files.size() >= 30);
  for (const fs::path& file : files) {
    CAPTURE(file);
    CHECK(contents_of(converted(file)) == get_weights(file));
  }
}

std::vector<float> values_of(const json::Value& array) {
  const std::string& hex = array["hex"].as_string();
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

TEST_CASE("Calls and weights are linked so that the outputs are Keras's") {
  for (const fs::path& file : whole_models()) {
    if (file.stem() == "custom") continue;
    CAPTURE(file);
    const json::Value expected = expected_for(file);
    std::vector<std::vector<float>> values;
    std::vector<ArrayView> inputs;
    for (const json::Value& input : expected["inputs"].as_array()) {
      inputs.emplace_back(values.emplace_back(values_of(input)), shape_of(input));
    }
    Predictor predictor(converted(file));
    const Outputs outputs = predictor.run(inputs);
    REQUIRE(outputs.size() == expected["outputs"].as_array().size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto close = [](float found, float wanted) {
        return std::abs(found - wanted) <= 1e-4F * std::max(1.0F, std::abs(wanted));
      };
      CHECK(std::ranges::equal(outputs[i].values<float>(), values_of(expected["outputs"].as_array()[i]), close));
    }
  }
}

TEST_CASE("One model has the same names in every format") {
  for (const std::string generation : {"tf_keras", "keras3"}) {
    for (const std::string model : {"nested", "shared", "recurrent", "operations"}) {
      const std::string stem = concat(generation, "/", model);
      CAPTURE(stem);
      CHECK(names_of(converted(sample(stem + ".h5"))) == names_of(converted(sample(stem + ".keras"))));
    }
  }
}

TEST_CASE("Names are layer/weight, through models, wrappers and attention") {
  CHECK(names_of(converted(sample(GENERATE("tf2.13/shared.keras", "keras3/shared.keras")))) ==
        Names{"inner/twice/kernel", "inner/twice/bias", "inner/own/kernel", "inner/own/bias", "after/kernel",
              "after/bias"});
  const auto has = [](const std::string& file, const std::string& name) {
    return std::ranges::count(names_of(converted(sample(file))), name) == 1;
  };
  CHECK(has("keras2/nested.h5", "middle/inner/bn/moving_variance"));
  CHECK(has("keras2/recurrent.h5", "both/backward_gru/recurrent_kernel"));
  CHECK(has("tf2.13/recurrent.keras", "each/kernel"));
  CHECK(has("keras3/recurrent.keras", "decoder/bias"));
  CHECK(has("tf2.4/operations.h5", "attention/attention_output/kernel"));
  CHECK(has("keras1/branches.h5", "lstm/U_f"));
  CHECK(has("keras1/branches.h5", "bn/moving_variance"));
}

TEST_CASE("A custom layer's weights are named as far as the file tells") {
  const std::string generation = GENERATE("keras2", "tf_keras", "keras3");
  const Model model = converted(sample(generation + "/custom.h5"));
  CHECK(sorted(names_of(model)) == Names{"head/bias", "head/kernel", "inner/dense/bias", "inner/dense/kernel",
                                         "inner/scale/factor", "inner/scale/offset"});
  CHECK(names_of(converted(sample("keras3/custom.keras"))).at(1) == "inner/scale/1");
}

TEST_CASE("Weights alone join an architecture from JSON or from another source") {
  using Case = std::pair<std::string, std::string>;
  const auto [weights, architecture] = GENERATE(Case{"keras2/nested.weights-only.h5", "keras2/nested.json"},
                                                Case{"keras2/nested.weights-only.h5", "keras2/nested.h5"},
                                                Case{"tf_keras/nested.weights.h5", "tf_keras/nested.json"},
                                                Case{"tf_keras/nested.weights.h5", "tf_keras/nested.h5"},
                                                Case{"keras3/nested.weights.h5", "keras3/nested.json"},
                                                Case{"keras3/nested.weights.h5", "keras3/nested.keras"});
  CAPTURE(weights, architecture);
  const Model model = converted(sample(weights), sample(architecture));
  CHECK(contents_of(model) == get_weights(sample(weights)));
  CHECK(names_of(model) == names_of(converted(sample(weights).replace_filename("nested.h5"))));
}

TEST_CASE("Without a config, names come from the file where it has them") {
  CHECK(sorted(names_of(converted(sample("keras3/nested.weights.h5")))) ==
        sorted(names_of(converted(sample("keras3/nested.keras")))));
  // This file records no layer's name, and its group "dense" is the layer named "dense_1".
  CHECK(names_of(converted(sample("tf_keras/nested.weights.h5"))).front() == "layers/dense/vars/0");
  const Model legacy = converted(sample("keras2/nested.weights-only.h5"));
  CHECK(contents_of(legacy) == get_weights(sample("keras2/nested.h5")));
  CHECK(names_of(legacy).front() == "middle/first/gamma");
}

TEST_CASE("Weights that do not fit a given architecture are an error that names file and tensor") {
  const test::ScratchFolder folder;
  const std::string weights = GENERATE("keras2/nested.weights-only.h5", "keras3/nested.weights.h5");
  const fs::path generation = sample(weights).parent_path();
  std::string config = test::read_file(generation / "nested.json");
  config.replace(config.rfind("\"units\": 3"), 10, "\"units\": 4");
  test::write_file(folder / "wider.json", config);
  CHECK_THROWS_WITH(converted(sample(weights), folder / "wider.json"),
                    mentions(weights) && mentions("tensor '") && mentions("(3, 3)") && mentions("(?, 4)"));
  CHECK_THROWS_WITH(converted(sample(weights), generation / "recurrent.h5"), mentions("do not fit the architecture"));
}

TEST_CASE("A misfit has one error code, whether binding finds it or only the shape of a layer's input shows it") {
  const test::ScratchFolder folder;
  using Change = std::pair<std::string, std::string>;
  const auto [from, to] = GENERATE(Change{"\"units\": 3", "\"units\": 4"}, Change{"[null, 3]", "[null, 5]"});
  std::string config = test::read_file(sample("keras2/nested.json"));
  for (auto at = config.find(from); at != std::string::npos; at = config.find(from))
    config.replace(at, from.size(), to);
  test::write_file(folder / "other.json", config);
  try {
    converted(sample("keras2/nested.weights-only.h5"), folder / "other.json");
    FAIL("it converted");
  } catch (const Error& error) {
    CHECK(error.code() == ErrorCode::damaged);
    CHECK_THAT(error.what(), mentions("the weights do not fit the architecture"));
  }
}

TEST_CASE("Architecture files are read as people save them") {
  const test::ScratchFolder folder;
  const fs::path weights = sample("keras3/nested.weights.h5");
  const std::string plain = test::read_file(sample("keras3/nested.json"));
  std::string utf16 = "\xFF\xFE";
  for (const char c : "\r\n" + plain) utf16 += {c, '\0'};
  const std::string dumped_twice = json::write(plain);
  const std::string without_class = json::write(json::parse(plain, "")["config"]);
  for (const std::string& text : {"\xEF\xBB\xBF" + plain, utf16, dumped_twice, without_class}) {
    CAPTURE(printable(text.substr(0, 20)));
    test::write_file(folder / "model.json", text);
    CHECK(contents_of(converted(weights, folder / "model.json")) == get_weights(weights));
  }
  test::write_file(folder / "model.json", R"({"learning_rate": 0.1})");
  CHECK_THROWS_WITH(converted(weights, folder / "model.json"),
                    mentions("model.json: this JSON is no Keras architecture"));
}

}  // namespace
}  // namespace weightmap::converter
