// What is known only by its name, or inferred where the file is silent.
#include <weightmap/convert.h>
#include <weightmap/weightmap.h>

#include <cmath>

#include "converter/src/frontends/keras/bind.h"
#include "converter/src/graph/derived.h"
#include "schema/graph_generated.h"
#include "tests/converter/frontends/keras/layers/configs.h"
#include "tests/support/files.h"

namespace weightmap::converter::lowering {
namespace {

/// Binds and lowers one layer named "it", whose HDF5 group has these weights.
Lowered lower_with_group(const std::string& entry, const std::vector<std::pair<std::string, Shape>>& weights) {
  Source source;
  source.config = KerasConfig{sequential("[null, 3, 4]", {entry}), "2.15.0", "tensorflow"};
  LayerGroups structure;
  LayerGroups::Group& group = structure.groups.emplace_back();
  group.layer = "it";
  for (const auto& [name, shape] : weights) {
    group.weights.push_back({concat("it/", name, ":0"), source.tensors.size()});
    source.tensors.push_back(tensor_holding(std::vector<float>(element_count(shape), 1), shape));
  }
  source.structure = structure;
  const keras::Binding binding = keras::bind(source, std::nullopt);
  REQUIRE(binding.architecture);
  return lower(binding.architecture.value(), source.tensors);
}

TEST_CASE("a class from another package is known only with its very options, weights and module") {
  const std::string options = R"("init_values": 0.1, "projection_dim": 4)";
  const std::string original = layer("LayerScale", "it", options);
  const auto from_module = [&](std::string_view module) {
    return concat(R"({"module": ")", module, R"(", )", original.substr(1));
  };
  const std::vector<std::pair<std::string, Shape>> gamma{{"gamma", {4}}};
  CHECK(lower_with_group(original, gamma).reasons.empty());
  CHECK(lower_with_group(from_module("keras.src.applications.convnext"), gamma).reasons.empty());
  for (const std::string& entry :
       {from_module("__main__"), layer("Mine>LayerScale", "it", options), layer("LayerScale", "it", R"("dim": 4)"),
        layer("LayerScale", "it", options + R"(, "squared": false)")}) {
    check_refused(lower_with_group(entry, gamma), "it is a custom class");
  }
  check_refused(lower_with_group(original, {}), "it is a custom class");
  check_refused(lower_with_group(original, {{"gamma", {1, 4}}}), "it is a custom class");
  check_refused(lower_with_group(original, {{"log_scale", {4}}}), "it is a custom class");
  check_refused(lower_with_group(original, {{"gamma", {4}}, {"beta", {4}}}), "it is a custom class");
  check_refused(lower_with_group(layer("InstanceNormalization", "it", R"("epsilon": 0.1)"), gamma), "custom class");
}

TEST_CASE("a definition comes before what the name of a class suggests") {
  const test::ScratchFolder folder;
  ConvertOptions options;
  options.require_graph = true;
  options.define = {{"CustomScaleLayer", "x[0] - x[1] * scale"}};
  convert(test::fixture(GENERATE("layers/keras3/applications.keras", "layers/tf_keras/applications_h5.h5")),
          folder / "model.wmap", options);
  const std::vector<float> ones(12, 1);
  const Outputs outputs = Predictor(Model::open(folder / "model.wmap")).run({{ones, {1, 3, 4}}, {ones, {1, 3, 4}}});
  CHECK(std::abs(outputs[outputs.size() - 1].values<float>().front() - 0.83F) < 1e-6F);
}

TEST_CASE("a SpectralNormalization with other weights than Keras's is refused") {
  const std::string entry =
      layer("SpectralNormalization", "it",
            R"("power_iterations": 1, "layer": )" + layer("Dense", "inner", R"("units": 2, "use_bias": false)"));
  CHECK(lower_with_group(entry, {{"kernel", {4, 2}}, {"vector_u", {1, 2}}}).reasons.empty());
  check_refused(lower_with_group(entry, {{"kernel", {4, 2}}, {"u", {1, 2}}}), "not those of Keras's own class");
  check_refused(lower_with_group(entry, {{"kernel", {4, 2}}}), "not those of Keras's own class");
}

TEST_CASE("a model without an input shape gets the one that its first layers tell") {
  const auto without_shape = [](std::initializer_list<std::string> layers) {
    std::string text;
    for (const std::string& each : layers) text += (text.empty() ? "" : ", ") + each;
    return lower_config(R"({"class_name": "Sequential", "config": {"name": "model", "layers": [)" + text + "]}}");
  };
  const auto input_of = [](const Lowered& lowered) {
    REQUIRE(lowered.reasons.empty());
    const auto& shape = *schema::GetGraph(lowered.graph.data())->inputs()->Get(0)->shape();
    return shape_text(Shape(shape.begin(), shape.end()));
  };
  const std::string dense = layer("Dense", "dense", R"("units": 4)");
  const std::string gru = layer("GRU", "gru", R"("units": 2)");
  const std::string conv = R"("filters": 2, "kernel_size": [3, 3])";
  CHECK(input_of(without_shape({dense})) == "(?, 4)");
  CHECK(input_of(without_shape({dense, gru})) == "(?, ?, 4)");
  CHECK(input_of(without_shape({layer("Embedding", "words", R"("input_dim": 9, "output_dim": 4)"), gru})) == "(?, ?)");
  CHECK(input_of(without_shape({layer("Conv2D", "it", conv + R"(, "groups": 2)")})) == "(?, ?, ?, 8)");
  CHECK(input_of(without_shape({layer("Conv2D", "it", conv + R"(, "data_format": "channels_first")")})) ==
        "(?, 4, ?, ?)");
  check_refused(without_shape({layer("Flatten", "flatten"), dense}), "add 'batch_input_shape' to the first layer");
}

}  // namespace
}  // namespace weightmap::converter::lowering
