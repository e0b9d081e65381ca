// What --define, --input-node and --output-node reject. tests/fixtures/graphs/*definitions has what they compute.
#include "converter/src/frontends/keras/expressions/parser.h"
#include "converter/src/frontends/keras/expressions/read_definitions.h"
#include "tests/converter/conversion.h"
#include "tests/converter/frontends/keras/layers/configs.h"

namespace weightmap::converter::lowering {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

std::filesystem::path defined_fixture(std::string_view name) {
  return test::fixture("graphs/definitions/of_keras3") / name;
}

/// Of a custom layer on an input of shape (?, 3, 4).
Lowered lower_definition(const std::string& text, const std::string& version = "2.15.0") {
  const KerasConfig config{one_call(layer("Mine", "it", R"("units": 2, "activation": "tanh")"), ""), version, ""};
  return lower(keras::normalise(config, find_layer_class, keras::read_definitions({{"Mine", text}})), {});
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string all;
  for (std::size_t i = 0; i < count; ++i) all += text;
  return all;
}

TEST_CASE("a definition means the same however it was pasted") {
  const Lowered plain = lower_definition("K.tanh(K.cast(x, 'float32')) * 2");
  REQUIRE_FALSE(plain.graph.empty());
  for (const char* text : {
           "  lambda t: keras.backend.tanh(t) * 2\r\n",
           "\ufefflambda t, k=2, **others:\u00a0tanh(t) * k",
           "return tf.math.tanh(K.cast(inputs, \u2018float32\u2019)) * units;",
           "def call(self, a, training=None):\r\n  import tensorflow as tf  # here\r\n  a = self.activation(a)\r\n"
           "  a *= \\\r\n 2\r\n  return K.in_train_phase(K.random_normal(a.shape), a, training=training)",
           "def f(a):\n  \"\"\"It's \"twice\" # \\\"\"\"\n  (tanh\n  \"\"\"\n  return K.tf.tanh(K.cast(a, "
           "'''float32''')) * 2",
           "y = tensorflow.nn.tanh(\n  tf.cast(x, \u201cfloat32\u201d),\n)\ny = y * self.units",
       }) {
    INFO(text);
    const Lowered pasted = lower_definition(text);
    CAPTURE(pasted.reasons);
    CHECK(pasted.reasons.empty());
    CHECK(pasted.graph == plain.graph);
  }
  CHECK(lower_definition("tf.nn.relu").graph == lower_definition("relu(x)").graph);
}

TEST_CASE("a definition that cannot be parsed is an error at its place") {
  for (const auto& [text, message] : Cases{
           {"", "at the end: expected an expression"},
           {"x / ", "at the end: expected a value"},
           {"K.sum(x, axis=1", "at the end: expected ',' or ')'"},
           {"x * 2) + 1", "at column 6 () + 1): expected an operator"},
           {"y = x\r\ny \u2212 1", "at line 2, column 3 (\u2212 1): the character '\u2212' is not ASCII"},
           {"x\n+ 1", "a second result"},
           {"0 < x < 1", "column 7 (< 1): comparisons cannot be chained"},
           {"K.cast(x, 'int32)", "column 11 ('int32)): this quote is never closed"},
           {"'''Doubles it.''\nx * 2", "this quote is never closed"},
           {"y = x\nif units: y = 1", "no loops or blocks"},
           {"x * 1e", "no decimal number"},
           {"x[0] = 1", "only a name can be assigned"},
           {"K.sum(x, axis=1, axis=2)", "given twice"},
           {"x\x1b[2J", "'\\x1b'"},
           {repeated("(", 5000), "nested more than 200 deep"},
           {repeated("-", 5000), "nested more than 200 deep"},
           {"x" + repeated("+x", 5000), "nested more than 200 deep"},
           {"x" + repeated("**x", 5000), "nested more than 200 deep"},
           {std::string(expression::kMaxLength + 1, 'x'), "longer than 16384 bytes"},
       }) {
    INFO(text.substr(0, 40));
    CHECK_THROWS_WITH(keras::read_definitions({{"it", text}}),
                      test::mentions("--define 'it'") && test::mentions(message));
  }
}

TEST_CASE("a definition that cannot be computed is refused at its place") {
  for (const auto& [text, message] : Cases{
           {"x * unit", "column 5 (unit): there is no name 'unit'; x is the input, and the config has units = 2"},
           {"1 + K.sqr(x)", "column 5 (K.sqr(x)): there is no function 'K.sqr'; the nearest names are 'K.sqrt'"},
           {"x + x[:, :2]", "column 3 (+ x[:, :2]): shapes (?, 3, 4) and (?, 2, 4) do not broadcast"},
           {"K.sum(x, axes_=1)", "'axes_' = 1 is not supported"},
           {"x + K.random_normal(K.shape(x))", "no random numbers"},
           {"x[[0, 1]]", "use gather()"},
           {"ktf.image.resize_images(x[..., None], (2, 2), 2)", "its method 2 is not supported"},
           {"tf.nn.max_pool(x[..., None], [1, 1, 1, 2], 1, 'SAME')", "does not fit"},
           {"batch_normalization(x, x, x, x, x, 2)", "'variance_epsilon'"},
           {"x ^ 2", "a power is '**'"},
           {"max(x, 0)", "maximum(a, b)"},
           {"x if x > 0 else 0", "use where()"},
           {"x * ([1, 2] / 2)", "make it a tensor"},
           {"x * (1 / 0)", "divides by zero"},
           {"'x / 2'", "remove the quotes"},
           {"lambda a, b: a - b", "the parameter 'b'"},
           {"a, b = x.shape; x", "3 values to 2 names"},
           {"K.switch(x[:, 0, 0] > 0, x, -x)", "use where"},
           {"a = [x]" + repeated("; a = a + a", 40), "more than 4096 items"},
           {"[x] * 10 ** 15", "more than 4096 items"},
           {"a = x" + repeated("; a = [a]", 100), "nested more than 32 deep"},
       }) {
    const Lowered lowered = lower_definition(text);
    check_refused(lowered, message);
    CHECK_THAT(lowered.bad_definition, test::mentions("layer 'it' (Mine): in the definition"));
  }
  check_refused(lower_definition("tf.image.resize(x[..., None], (2, 2))", "2.2.4"), "tf.compat.v1.image.resize");
}

TEST_CASE("an input that came as a keyword is named") {
  const std::string call = one_call(layer("Mine", "it", ""), R"("other": ["input", 0, 0])");
  const auto definitions = keras::read_definitions({{"Mine", "x - y"}});
  check_refused(lower(keras::normalise({call, "2.15.0", ""}, find_layer_class, definitions), {}),
                "x is the input, other is another input");
}

TEST_CASE("a definition must match, and fit the recorded shapes") {
  const auto check = [](std::string_view name, const std::map<std::string, std::string>& define,
                        const std::string& words) {
    test::check_refused(defined_fixture(name), ErrorCode::invalid_argument, words, {.define = define});
  };
  check("twins.keras", {{"distanse", "x[0]"}}, "the nearest names are 'distance'");
  check("twins.keras", {{"Lambda", "x[2]"}}, "twins.keras: layer 'distance' (Lambda): in the definition, at column 2");
  check("twins.keras", {{"Lambda", "y"}}, "no name 'y'; x is a list of 2 inputs");
  check("subclasses.keras", {{"Trainer", "Functionel"}}, "can only be Functional or Sequential");
  check("runs.npz", {{"Lambda", "x"}}, "the source has no Keras config");
  const ConvertOptions unpooled{.define = {{"attention", "x"}}};
  CHECK_THAT(describe_source(defined_fixture("attention.keras"), unpooled).no_graph_reason,
             test::mentions("records shape (?, 3) for the result of layer 'attention', but its definition gives"));
}

TEST_CASE("a layer's name must stand for one call") {
  const auto check = [](const ConvertOptions& options, const std::string& words) {
    test::check_refused(defined_fixture("twins.keras"), ErrorCode::invalid_argument, words, options);
  };
  check({.output_nodes = {"hiden"}}, "no such layer; the nearest names are 'hidden'");
  check({.output_nodes = {"hidden"}}, "2 calls; choose from 'hidden@0' to 'hidden@1'");
  check({.input_nodes = {"tower@2"}}, "2 calls");
  check({.input_nodes = {"code@0", "tower/code@0:0"}}, "fed twice");
}

}  // namespace
}  // namespace weightmap::converter::lowering
