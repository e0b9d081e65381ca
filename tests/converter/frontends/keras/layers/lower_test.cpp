// What lowering refuses, and what it tells the writer.
#include "converter/src/frontends/keras/lower.h"

#include <weightmap/convert.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "converter/src/graph/derived.h"
#include "runtime/src/base/message.h"
#include "tests/converter/frontends/keras/layers/configs.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::converter::lowering {
namespace {

TEST_CASE("an option that is not understood refuses its layer") {
  const std::string rnn = layer("GRU", "inner", R"("units": 2, "peepholes": true)");
  const std::pair<std::string, std::string> cases[] = {
      {layer("Dense", "it", R"("units": 2, "gain": 3)"), "layer 'it' (Dense): option 'gain' = 3 is not supported"},
      {layer("Dense", "it", R"("units": 2, "activation": "hard_swish")"), "option 'activation'"},
      {layer("Dense", "it", R"("units": 2, "dtype": "complex64")"), "dtype 'complex64'"},
      {layer("Conv1D", "it", R"("filters": 2, "kernel_size": 1, "padding": "full")"), "option 'padding'"},
      {layer("Conv1D", "it", R"("filters": 2, "kernel_size": 1, "strides": 0)"), "option 'strides'"},
      {layer("MaxPooling1D", "it", R"("pool_size": 9)"), "its window does not fit in shape (?, 3, 4)"},
      {layer("BatchNormalization", "it", R"("virtual_batch_size": 2)"), "option 'virtual_batch_size'"},
      {layer("LSTM", "it", R"("units": 2, "activation": "glu")"), "option 'activation'"},
      {layer("Bidirectional", "it", R"("layer": )" + rnn), "option 'peepholes'"},
      {layer("TimeDistributed", "it", R"("layer": )" + layer("Lambda", "code")), "layer 'it/code' (Lambda)"},
      {layer("Reshape", "it", R"("target_shape": [5])"), "shape (?, 3, 4) cannot become (?, 5)"},
      {layer("Permute", "it", R"("dims": [1, 1])"), "an axis is named twice"},
      {layer("RepeatVector", "it", R"("n": 1e12)"), "option 'n'"},
      {layer("UpSampling2D", "it", R"("interpolation": "lanczos3")"), "interpolation 'lanczos3'"},
      {layer("AddLoss", "it"), "this class is not supported"},
      {layer("Attention", "it", R"("step_dim": 3)"), "custom class"},
  };
  for (const auto& [entry, reason] : cases) check_refused(lower_config(sequential("[null, 3, 4]", {entry})), reason);
}

TEST_CASE("a call argument that is not understood refuses its layer") {
  const std::string dropout = layer("Dropout", "it", R"("rate": 0.5)");
  CHECK(lower_config(one_call(dropout, R"("training": false, "extra": null)")).reasons.empty());
  check_refused(lower_config(one_call(dropout, R"("training": true)")), "it is called with training=True");
  check_refused(lower_config(one_call(dropout, R"("use_causal_mask": true)")),
                "call argument 'use_causal_mask' = true");
  const auto function = [](std::string_view name) {
    return layer("TFOpLambda", "it", concat(R"("function": ")", name, '"'));
  };
  CHECK(lower_config(one_call(function("math.reduce_sum"), R"("axis": 1)")).reasons.empty());
  check_refused(lower_config(one_call(function("math.reduce_sum"), R"("initial": 1)")), "call argument 'initial'");
  check_refused(lower_config(one_call(function("math.zeta"), "")), "operator 'math.zeta' is not supported");
  check_refused(lower_config(one_call(function("squeeze"), "")), "which axes it drops depends on the input");
}

TEST_CASE("what the writer's release leaves in doubt is refused") {
  const std::string gelu = sequential("[null, 4]", {layer("Activation", "it", R"("activation": "gelu")")});
  CHECK(lower_config(gelu, "2.4.0").reasons.empty());
  check_refused(lower_config(gelu, "2.3.0-tf"), "option 'activation'");
  const std::string conv =
      sequential("[null, 8, 4]", {layer("Conv1D", "it", R"("filters": 2, "kernel_size": 2, "padding": "same")")});
  CHECK(lower_config(conv, "2.2.4", "tensorflow").reasons.empty());
  check_refused(lower_config(conv, "2.2.4", "theano"), "'same' padding");
}

TEST_CASE("a mask into a Sequential without an input shape is refused where TensorFlow 1.14 may have dropped it") {
  const std::string inner = concat(R"({"class_name": "Sequential", "config": {"name": "inner", "layers": [)",
                                   layer("SimpleRNN", "rnn", R"("units": 2)"), "]}}");
  const std::string model = sequential("[null, 3, 4]", {layer("Masking", "mask"), inner});
  CHECK(lower_config(model, "2.4.0").reasons.empty());
  check_refused(lower_config(model, "2.2.4-tf"), "whether its first layer gets the mask");
}

TEST_CASE("a Keras 3 config without a version is lowered if its possible writers agree") {
  const auto model = [](std::string_view input_options, std::string_view class_name) {
    const std::string_view policy =
        R"("axis": -1, "dtype": {"class_name": "DTypePolicy", "config": {"name": "float32"}})";
    return concat(R"({"class_name": "Sequential", "config": {"name": "model", "layers": [)",
                  layer("InputLayer", "input", concat(R"("batch_shape": [null, 4])", input_options)), ", ",
                  layer(class_name, "it", policy), "]}}");
  };
  CHECK(lower_config(model("", "Softmax"), "").reasons.empty());
  check_refused(lower_config(model("", "UnitNormalization"), ""), "changes its meaning in Keras 3.6");
  const Lowered marked = lower_config(model(R"(, "ragged": false)", "UnitNormalization"), "");
  REQUIRE(marked.reasons.empty());
  CHECK(marked.graph == lower_config(model("", "UnitNormalization"), "3.9.0").graph);
  CHECK(marked.graph != lower_config(model("", "UnitNormalization"), "3.5.0").graph);
}

TEST_CASE("a value without elements is refused, as the runtime would refuse it") {
  const std::string relu = layer("Activation", "it", R"("activation": "relu")");
  check_refused(lower_config(sequential("[null, 2, 0]", {relu})), "shape (?, 2, 0) would be empty");
}

TEST_CASE("every refused layer is named, also behind another") {
  const Lowered lowered = lower_config(
      sequential("[null, 4]", {layer("Lambda", "first"), layer("Dense", "sound", R"("units": 4)"),
                               layer("Dense", "second", R"("units": 4, "gain": 2)"),
                               layer("TimeDistributed", "wrapper", R"("layer": )" + layer("Mine", "third"))}));
  REQUIRE(lowered.reasons.size() == 3);
  CHECK(lowered.reasons[0] == "layer 'first' (Lambda): it holds Python code");
  CHECK_THAT(lowered.reasons[1], test::mentions("'second'"));
  CHECK_THAT(lowered.reasons[2], test::mentions("'wrapper/third' (Mine)"));
}

TEST_CASE("many layers that are refused for one cause share a line") {
  std::vector<std::string> layers;
  layers.reserve(60);
  for (int i = 0; i < 60; ++i) layers.push_back(layer("Mine", concat("mine_", i)));
  check_refused(lower_config(sequential("[null, 4]", layers)),
                "layer 'mine_0' (Mine), like 'mine_1', 'mine_2', 'mine_3' and 56 more: it is a custom class");
  for (int i = 0; i < 60; ++i) layers[i] = layer(concat("Mine", i), concat("mine_", i));
  const Lowered distinct = lower_config(sequential("[null, 4]", layers));
  CHECK(distinct.reasons.size() == 21);
  CHECK(distinct.reasons.back() == "and 40 more layers");
}

TEST_CASE("an empty structure where a tensor belongs is a refusal") {
  const std::string rnn = layer("SimpleRNN", "it", R"("units": 2)");
  const std::string attention =
      layer("MultiHeadAttention", "it", R"("num_heads": 1, "key_dim": 2, "attention_axes": null)");
  const std::string nested = sequential("[null, 3, 4]", {layer("Dropout", "inner")});
  const std::string empty = "an argument that has to hold a tensor is empty";
  check_refused(lower_config(one_call(rnn, R"("mask": {})")), empty);
  check_refused(lower_config(one_call(rnn, R"("mask": [{}])")), empty);
  check_refused(lower_config(one_call(layer("Dense", "it", R"("units": 2)"), R"("mask": {"a": {}})")), empty);
  check_refused(lower_config(one_call(attention, R"("value": ["input", 0, 0], "attention_mask": {})")), empty);
  CHECK(lower_config(one_call(nested, R"("mask": {})")).reasons.empty());
}

TEST_CASE("no class or former name is listed twice") {
  REQUIRE_NOTHROW(find_layer_class("Dense"));
  CHECK(std::string(find_layer_class("UnifiedGRU")->name) == "GRU");
  CHECK(find_layer_class("Mine") == nullptr);
}

TEST_CASE("releases agree unless they differ in a quirk that was asked for") {
  const auto keras3 = [](int minor) { return keras::Release{keras::Generation::keras3, {3, minor}}; };
  keras::Quirks quirks(keras3(9));
  CHECK(quirks.agree_with(keras3(0)));
  CHECK(quirks.has(quirk::merge_unites_masks));
  CHECK(quirks.agree_with(keras3(4)));
  CHECK_FALSE(quirks.agree_with(keras3(3)));
}

TEST_CASE("custom code under a built-in's name gets no graph") {
  const std::string generation = GENERATE("tf_keras", "keras3");
  const std::string reason = describe_source(test::fixture("layers/" + generation + "/unknown.keras")).no_graph_reason;
  for (const char* name : {"'code'", "'impostor'", "'always_drops'", "'own_function'"}) {
    CHECK_THAT(reason, test::mentions(name));
  }
  CHECK_THAT(reason, !test::mentions("'fine"));
}

TEST_CASE("a weight that does not fit its layer's input is a misfit") {
  const Lowered lowered = lower_config(sequential("[null, 5]", {layer("Dense", "it", R"("units": 2)")}));
  CHECK(lowered.graph.empty());
  CHECK(lowered.misfit == "tensor 'it/kernel' has shape (4, 2), but layer 'it' needs (5, 2)");
}

TEST_CASE("tensors are listed in order of first use, with how they are read") {
  const Lowered lowered = lower_config(
      sequential("[null, 3]", {layer("Embedding", "words", R"("input_dim": 9, "output_dim": 4, "mask_zero": true)"),
                               layer("BatchNormalization", "norm"), layer("Dense", "dense", R"("units": 2)")}));
  using enum TensorAccess;
  // Nothing reads the mask, so its constant is not among the derived tensors.
  std::vector<TensorAccess> access;
  for (const TensorUse& use : lowered.uses) access.push_back(use.access);
  CHECK(access == std::vector{sparse, unused, unused, unused, unused, whole, whole, whole, whole});
  CHECK(lowered.first_use == std::vector<std::size_t>{0, 7, 8, 5, 6});
  REQUIRE(lowered.derived.size() == 2);
  CHECK(lowered.derived[0].name == "norm/scale");
}

TEST_CASE("ten thousand layers are lowered") {
  std::vector<std::string> layers;
  layers.reserve(10'000);
  for (int i = 0; i < 10'000; ++i) layers.push_back(layer("Dense", concat("dense_", i), R"("units": 4)"));
  CHECK(lower_config(sequential("[null, 4]", layers)).first_use.size() == 20'000);
}

TEST_CASE("a derived tensor does not depend on where its source's stream is cut") {
  std::vector<double> elements(24);
  std::iota(elements.begin(), elements.end(), 0);
  SourceTensor source;
  source.dtype = DType::f64;
  source.shape = {2, 3, 4};
  source.stream = [&](const ByteSink& sink) {
    for (auto rest = std::as_bytes(std::span(elements)); !rest.empty(); rest = rest.subspan(3)) sink(rest.first(3));
  };
  const SourceTensor result = permuted(source, {2, 0, 1}, 1);
  const std::vector<std::byte> bytes = read_all(result.stream);
  std::vector<float> found(24);
  REQUIRE(bytes.size() == found.size() * sizeof(float));
  std::memcpy(found.data(), bytes.data(), bytes.size());
  CHECK(result.shape == Shape{4, 2, 3});
  for (int i = 0; i < 24; ++i) {
    const int expected = i % 6 * 4 + 3 - i / 6;
    CHECK(found[i] == expected);
  }

  source.shape = {2, 3, 5};
  CHECK_THROWS_WITH(read_all(as_float32(source).stream), test::mentions("shorter than its shape"));
}

}  // namespace
}  // namespace weightmap::converter::lowering
