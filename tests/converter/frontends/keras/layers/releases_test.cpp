// What is refused or changed because of the release that wrote a config. The fixtures show what Keras then computes.
#include <weightmap/convert.h>

#include "converter/src/readers/detect.h"
#include "schema/graph_generated.h"
#include "tests/converter/frontends/keras/layers/configs.h"
#include "tests/support/files.h"

namespace weightmap::converter::lowering {
namespace {

/// The config of a fixture with the first `from` replaced, as `--architecture`.
std::string reason_with_edit(const std::string& fixture, const std::string& from, const std::string& to) {
  const test::ScratchFolder folder;
  const std::filesystem::path source = test::fixture("layers/" + fixture);
  std::string config = open_source(source).config.value().json;
  config.replace(config.find(from), from.size(), to);
  test::write_file(folder / "edited.json", config);
  ConvertOptions options;
  options.architecture = folder / "edited.json";
  return describe_source(source, options).no_graph_reason;
}

/// Of a Sequential that Keras 3 wrote.
std::string declared_input_shape(std::string config) {
  const std::string_view old_key = "batch_input_shape";
  config.replace(config.find(old_key), old_key.size(), "batch_shape");
  const Lowered lowered = lower_config(config, "3.6.0");
  REQUIRE(lowered.reasons.empty());
  const auto& shape = *flatbuffers::GetRoot<schema::Graph>(lowered.graph.data())->inputs()->Get(0)->shape();
  return shape_text(Shape(shape.begin(), shape.end()));
}

TEST_CASE("a depthwise convolution with a stride and a dilation is refused before TensorFlow 2.12") {
  const std::string class_name = GENERATE("DepthwiseConv2D", "SeparableConv2D");
  const std::string model =
      sequential("[null, 9, 9, 4]",
                 {layer(class_name, "it", R"("filters": 2, "kernel_size": 2, "strides": 2, "dilation_rate": 2)")});
  CHECK(lower_config(model, "2.12.0").reasons.empty());
  for (const char* version : {"2.2.4", "2.4.0", "2.11.0"}) check_refused(lower_config(model, version), "dilation");
}

TEST_CASE("a shape that contradicts the config's record, and that no unsaved option explains, is refused") {
  const std::string fixture = "keras3-3.10/output_padding.keras";
  CHECK(reason_with_edit(fixture, R"("strides": [3])", R"("strides": [3])").empty());
  CHECK_THAT(reason_with_edit(fixture, R"("strides": [3])", R"("strides": [1])"),
             test::mentions("the config records shape"));
}

TEST_CASE("a Sequential's record counts only after a layer that may lack an option") {
  const auto built = [](std::string entry, std::string_view shape) {
    entry.pop_back();
    return concat(entry, R"(, "build_config": {"input_shape": )", shape, "}}");
  };
  const std::string transposed = layer("Conv1DTranspose", "up", R"("filters": 4, "kernel_size": 3, "strides": 2)");
  const auto model = [&](std::string_view first_built_for, std::string_view last_built_for) {
    return lower_config(sequential("[null, 5, 4]", {built(transposed, first_built_for), layer("UpSampling1D", "twice"),
                                                    built(layer("Dense", "last", R"("units": 2)"), last_built_for)}),
                        "3.10.0");
  };
  CHECK(model("[null, 5, 4]", "[null, 22, 4]").reasons.empty());
  check_refused(model("[null, 5, 4]", "[null, 24, 4]"), "records shape (?, 24, 4)");
  CHECK(model("[null, 9, 4]", "[null, 38, 4]").reasons.empty());  // The layers were built in another model.
}

TEST_CASE("of a shape that a Sequential only observed, the axes that nothing fixes take any length") {
  const std::string dense = layer("Dense", "dense", R"("units": 2)");
  CHECK(declared_input_shape(sequential("[8, 5, 4]", {dense})) == "(?, ?, 4)");
  CHECK(declared_input_shape(sequential("[8, 2, 2]", {layer("Flatten", "flat"), dense})) == "(?, 2, 2)");
  CHECK(declared_input_shape(sequential("[null, 5, 4]", {dense})) == "(?, 5, 4)");
}

TEST_CASE("what depends on the backend is refused where that is unknown or not followed") {
  const std::string conv = sequential(
      "[null, 4, 3]", {layer("Conv1D", "it", R"("filters": 3, "kernel_size": 1, "data_format": "channels_first")")});
  check_refused(lower_config(conv, "3.7.0"), "add 'backend'");
  CHECK(lower_config(conv, "3.7.0", "jax").graph == lower_config(conv, "3.6.0").graph);
  CHECK(lower_config(conv, "3.7.0", "tensorflow").graph != lower_config(conv, "3.6.0").graph);
  const std::string pool = sequential("[null, 5, 3]", {layer("AveragePooling1D", "it", R"("padding": "same")")});
  CHECK(lower_config(pool, "3.7.0", "jax").reasons.empty());
  check_refused(lower_config(pool, "3.7.0", "torch"), "the torch backend");
}

TEST_CASE("options whose meaning changed at an unknown release are refused") {
  const std::string steep = sequential("[null, 4]", {layer("LeakyReLU", "it", R"("alpha": 1.5)")});
  CHECK(lower_config(steep, "2.4.0").reasons.empty());
  check_refused(lower_config(steep, "2.2.4"), "a slope above 1");
  check_refused(lower_config(sequential("[null, 4]", {layer("Softmax", "it", R"("axis": null)")})), "option 'axis'");
}

TEST_CASE("causal attention over the batch itself, whose shape differs between releases, is refused") {
  const std::string model = R"({"class_name": "Functional", "config": {"name": "model", "layers": [
      {"class_name": "InputLayer", "name": "x", "inbound_nodes": [], "config": {"batch_input_shape": [null, 4]}},
      {"class_name": "Attention", "name": "it", "config": {"use_scale": false, "causal": true},
       "inbound_nodes": [[["x", 0, 0, {}], ["x", 0, 0, {}]]]}],
      "input_layers": [["x", 0, 0]], "output_layers": [["it", 0, 0]]}})";
  check_refused(lower_config(model, "2.9.0"), "its query has no axis of steps");
}

TEST_CASE("the moments of integers are refused") {
  std::string model = one_call(layer("TFOpLambda", "it", R"("function": "nn.moments")"), R"("axes": [1])");
  CHECK(lower_config(model).reasons.empty());
  model.insert(model.find(R"("batch_input_shape")"), R"("dtype": "int32", )");
  check_refused(lower_config(model), "its operand holds integers");
}

TEST_CASE("a config without a version that early Keras 3 may have written neither clips nor wraps ids") {
  const std::string model = concat(R"({"class_name": "Sequential", "config": {"name": "model", "layers": [)",
                                   layer("InputLayer", "input", R"("batch_shape": [null, 4])"), ", ",
                                   layer("Embedding", "it", R"("input_dim": 9, "output_dim": 2)"), "]}}");
  const Lowered lowered = lower_config(model, "");
  REQUIRE(lowered.reasons.empty());
  CHECK(lowered.graph ==
        lower_config(sequential("[null, 4]", {layer("Embedding", "it", R"("input_dim": 9, "output_dim": 2)")})).graph);
}

}  // namespace
}  // namespace weightmap::converter::lowering
