// The text and category layers: the models of tests/fixtures/text against Keras's outputs, and their vocabularies'
// files.
#include <weightmap/weightmap.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "converter/src/io/json/json.h"
#include "converter/src/io/zip_reader.h"
#include "tests/converter/conversion.h"
#include "tests/support/errors.h"

namespace weightmap {
namespace {

namespace fs = std::filesystem;
namespace json = converter::json;

/// An entry of a recording, such as {"name": "x", "dtype": "string", "shape": [1], "values": ["a"]}.
class RecordedArray {
 public:
  explicit RecordedArray(const json::Value& entry) : dtype_(entry["dtype"].text()) {
    for (const json::Value& length : entry["shape"].as_array()) shape_.push_back(length.as_integer());
    for (const json::Value& value : entry["values"].as_array()) {
      if (dtype_ == "string") {
        strings_.push_back(value.text());
      } else if (dtype_ == "float32") {
        floats_.push_back(static_cast<float>(value.as_number()));
      } else {
        integers_.push_back(value.as_integer());
      }
    }
  }

  [[nodiscard]] ArrayView view() const {
    if (dtype_ == "string") return {strings_, shape_};
    return dtype_ == "float32" ? ArrayView(floats_, shape_) : ArrayView(integers_, shape_);
  }

  void check_equals(const ArrayView& found) const {
    CHECK(dtype_name(found.dtype()) == dtype_);
    CHECK(shape_text(found.shape()) == shape_text(shape_));
    if (dtype_name(found.dtype()) != dtype_ || !std::ranges::equal(found.shape(), shape_)) return;
    if (dtype_ == "string") CHECK(copy_of<std::string_view>(found) == strings_);
    if (dtype_ == "int64") CHECK(copy_of<std::int64_t>(found) == integers_);
    if (dtype_ == "int32") CHECK(copy_of<std::int32_t, std::int64_t>(found) == integers_);
    if (dtype_ != "float32") return;
    float largest = 0;
    for (const float value : floats_) largest = std::max(largest, std::abs(value));
    const auto is_close = [&](float ours, float theirs) { return std::abs(ours - theirs) <= 1e-5F * largest; };
    CHECK(std::ranges::equal(found.values<float>(), floats_, is_close));
  }

 private:
  template <typename Stored, typename Wanted = Stored>
  static std::vector<Wanted> copy_of(const ArrayView& array) {
    const auto values = array.values<Stored>();
    return {values.begin(), values.end()};
  }

  std::string_view dtype_;
  std::vector<std::int64_t> shape_;
  std::vector<std::string_view> strings_;
  std::vector<std::int64_t> integers_;
  std::vector<float> floats_;
};

json::Value recording_of(const fs::path& source) {
  return json::parse(test::read_file(fs::path(source).replace_extension(".json")), "the recording");
}

Outputs predict_recorded(const Model& model, const json::Value& recording) {
  const json::Array& entries = recording["inputs"].as_array();
  const std::vector<RecordedArray> arrays(entries.begin(), entries.end());
  std::vector<ArrayView> inputs;
  inputs.reserve(arrays.size());
  for (const RecordedArray& array : arrays) inputs.push_back(array.view());
  return Predictor(model).run(inputs);
}

void check_recording(const fs::path& source, const json::Value& recording) {
  INFO(source);
  ConvertOptions options;
  if (source.extension() == ".checkpoint") options.architecture = source / "architecture.json";
  const test::Conversion conversion(source, options);
  CAPTURE(conversion.summary.no_graph_reason);
  CHECK(conversion.summary.no_graph_reason.empty());
  if (!conversion.summary.no_graph_reason.empty()) return;
  const GraphInfo graph = describe_graph(conversion.model);
  const auto name_of = [](const json::Value& entry) { return entry["name"].as_string(); };
  CHECK(std::ranges::equal(graph.inputs, recording["inputs"].as_array(), {}, &Port::name, name_of));
  const Outputs outputs = predict_recorded(conversion.model, recording);
  const json::Array& expected = recording["outputs"].as_array();
  REQUIRE(outputs.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    INFO(name_of(expected[i]));
    RecordedArray(expected[i]).check_equals(outputs[i]);
  }
}

/// A `.keras` fixture as a folder, whose files a test can change.
struct UnzippedModel {
  explicit UnzippedModel(const std::string& name) : archive(test::fixture("text/" + name)) {
    const converter::ZipReader reader(archive);
    for (const converter::ZipMember& member : reader.members()) {
      fs::create_directories((folder / member.name).parent_path());
      test::write_file(folder / member.name, reader.read(member, member.size));
    }
  }

  void replace(const fs::path& name, std::string_view from, std::string_view to) const {
    std::string text = test::read_file(folder / name);
    REQUIRE(text.find(from) != std::string::npos);
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
    test::write_file(folder / name, text);
  }

  [[nodiscard]] std::vector<fs::path> vocabularies() const {
    std::vector<fs::path> paths;
    for (const auto& entry : fs::recursive_directory_iterator(folder / "assets")) {
      if (entry.is_regular_file()) paths.push_back(entry.path());
    }
    return paths;
  }

  void check_predicts() const { check_recording(folder, recording_of(archive)); }
  [[nodiscard]] std::string refusal() const { return test::Conversion(folder).summary.no_graph_reason; }

  fs::path archive;
  test::ScratchFolder scratch;
  fs::path folder = scratch / "model";
};

TEST_CASE("text and category layers predict as in the release that saved them") {
  std::map<std::string, int> formats;
  for (const auto& entry : fs::recursive_directory_iterator(test::fixture("text"))) {
    const fs::path& source = entry.path();
    if (source.extension() == ".json" || !fs::exists(fs::path(source).replace_extension(".json"))) continue;
    check_recording(source, recording_of(source));
    ++formats[source.extension()];
  }
  for (const char* format : {".keras", ".h5", ".savedmodel", ".checkpoint"}) CHECK(formats[format] > 0);
}

TEST_CASE("a saved vocabulary may have the line endings of Windows, or one after its last line") {
  const UnzippedModel characters("keras3/text.keras");
  for (const fs::path& path : characters.vocabularies()) characters.replace(path, "\n", "\r\n");
  characters.check_predicts();

  const UnzippedModel words("keras3/adapted.keras");
  for (const fs::path& path : words.vocabularies()) test::write_file(path, test::read_file(path) + "\n");
  words.check_predicts();
}

TEST_CASE("a saved vocabulary that is not the model's is refused") {
  const UnzippedModel model("keras3/space_dict.keras");
  const fs::path towns = "assets/preprocessors/string_lookup/vocabulary.txt";
  SECTION("in a code page") {
    model.replace(towns, "é", "\xE9");
    CHECK_THAT(model.refusal(), test::mentions("is not UTF-8"));
  }
  SECTION("with a token less") {
    model.replace(towns, "café\n", "");
    CHECK_THAT(model.refusal(), test::mentions("the model was saved with 6 tokens, but"));
  }
  SECTION("with text for an integer") {
    model.replace("assets/preprocessors/integer_lookup/vocabulary.txt", "-3", "three");
    CHECK_THAT(model.refusal(), test::mentions("'three' in the place of an integer"));
  }
  SECTION("missing") {
    fs::remove(model.folder / towns);
    CHECK_THAT(model.refusal(), test::mentions("_preprocessor' (StringLookup): its vocabulary is not in this source"));
  }
}

TEST_CASE("a vocabulary's path is looked for only inside the source's folder") {
  const UnzippedModel model("tf_keras/adapted.keras");
  const fs::path outside = model.scratch / "words.txt";
  fs::copy_file(test::fixture("text/tf_keras/words.txt"), outside);
  const std::string recorded = GENERATE_REF(std::string("../words.txt"), outside.string());
  model.replace("config.json", "words.txt", recorded);
  CHECK_THAT(model.refusal(), test::mentions("put that in the folder that holds the model"));
  fs::copy_file(outside, model.folder / "words.txt");
  model.check_predicts();
}

TEST_CASE("text layers that cannot run are refused by name") {
  const std::string reason = test::Conversion(test::fixture("text/keras3/refused.keras")).summary.no_graph_reason;
  CHECK_THAT(reason,
             test::mentions("'custom' (TextVectorization): its option 'standardize' is the Python function 'shout'"));
  CHECK_THAT(reason, test::mentions("'ragged' (TextVectorization): with ragged=True"));
  CHECK_THAT(reason, test::mentions("'sparse' (StringLookup): with sparse=True"));
  CHECK_THAT(reason, test::mentions("cannot hold a token with a line break"));
  CHECK_THAT(reason, test::mentions("'unadapted' (StringLookup): its vocabulary is empty"));
}

TEST_CASE("a value that Keras rejects fails the prediction") {
  const fs::path source = test::fixture("text/tf_keras/listed.keras");
  const test::Conversion conversion(source);
  const auto fails = [&](std::string_view input, const json::Value& value, const std::string& message) {
    json::Value recording = recording_of(source);
    for (json::Value& entry : recording.find("inputs")->as_array()) {
      if (entry["name"].text() == input) entry.find("values")->as_array().back() = value;
    }
    test::check_fails([&] { return predict_recorded(conversion.model, recording); }, ErrorCode::invalid_argument,
                      message);
  };
  fails("known", "unseen", "'unseen' is not in the vocabulary");
  fails("category", 5, "5 is not among the categories 0 to 4");
  fails("category", -1, "-1 is not among the categories 0 to 4");
}

TEST_CASE("the tensors of a Pipeline and a FeatureSpace are named and ordered by their places in the file") {
  const test::Strings names = test::Conversion(test::fixture("text/keras3/text.keras")).names();
  const test::Strings inner{"pipeline/layers/dense/kernel", "pipeline/layers/dense/bias",
                            "pipeline/layers/embedding/embeddings"};
  CHECK(std::search(names.begin(), names.end(), inner.begin(), inner.end()) != names.end());
  CHECK(test::Conversion(test::fixture("text/tf_keras/space_dict.keras")).names().front() ==
        "preprocessors/discretization/vars/0");
}

}  // namespace
}  // namespace weightmap
