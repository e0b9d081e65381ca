// Parses a definition, lowers it as a custom layer with weights, a config and a mask, and runs the model.
#include <weightmap/weightmap.h>

#include "converter/src/frontends/keras/config/normalise.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/expressions/read_definitions.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/lower.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"

namespace weightmap::fuzz {
namespace {

using namespace converter;

// The inputs are those of tests/fixtures/graphs/keras_expressions.py, with a mask on the first.
constexpr std::string_view kDefinedModel = R"({"class_name": "Functional", "config": {"name": "model", "layers": [
  {"class_name": "InputLayer", "name": "steps", "config": {"batch_input_shape": [null, 3, 4]}},
  {"class_name": "InputLayer", "name": "y", "config": {"batch_input_shape": [null, null, 4]}},
  {"class_name": "InputLayer", "name": "v", "config": {"batch_input_shape": [null, 4]}},
  {"class_name": "InputLayer", "name": "image", "config": {"batch_input_shape": [null, 2, 3, 2]}},
  {"class_name": "InputLayer", "name": "ids", "config": {"batch_input_shape": [null, 3], "dtype": "int32"}},
  {"class_name": "Masking", "name": "x", "config": {}, "inbound_nodes": [[["steps", 0, 0]]]},
  {"class_name": "Mine", "name": "it", "config": {"units": 2, "rate": 0.5, "sizes": [1, 2], "activation": "tanh"},
   "inbound_nodes": [[["x", 0, 0], ["y", 0, 0], ["v", 0, 0], ["image", 0, 0], ["ids", 0, 0]]]}],
  "input_layers": [["steps", 0, 0], ["y", 0, 0], ["v", 0, 0], ["image", 0, 0], ["ids", 0, 0]],
  "output_layers": [["it", 0, 0]]}})";
constexpr std::string_view kUnpacking = "x, y, v, image, ids = x; ";

void run_expression(std::string_view text) {
  const keras::Definitions definitions = keras::read_definitions({{"Mine", std::string(text)}});
  const KerasConfig config{std::string(kDefinedModel), text.size() % 2 == 0 ? "2.2.4" : "2.15.0", "tensorflow"};
  keras::Architecture architecture = keras::normalise(config, lowering::find_layer_class, definitions);
  std::vector<SourceTensor> tensors;
  for (const char* name : {"W", "b"}) {
    architecture.layers.back().weights.push_back({.role = name, .name = name, .tensor = tensors.size()});
    tensors.push_back({.name = name, .source_name = name, .shape = {4, 1}});
    tensors.back().stream = stream_of(std::vector(4 * sizeof(float), std::byte{0x3E}));
  }
  predict_with_lowered(tensors, lowering::lower(architecture, tensors));
}

Seeds expression_seeds() {
  Seeds all = {"lambda t, k=2: t[0] * k if mask is not None else t[1]",
               "def call(self, a):\r\n  import math # note\r\n  y = a[0] @ self.W\r\n  y += b[0]\r\n  return y, -y",
               "W, b = weights; output_mask = mask[0]; activation(x[0] @ W) * rate + sizes[units - 1]", "tf.add_n",
               "Dense"};
  for (const auto& path : fixtures_in("graphs", {"expected.json"})) {
    const json::Value checks = json::parse(test::read_file(path), path.native());
    for (const json::Value& check : checks.as_array()) {
      for (const std::string_view line : keras::split(check["options"]["define"]["line"].text(), '\n')) {
        if (line.ends_with(',')) all.push_back(concat(kUnpacking, line));
      }
    }
  }
  return all;
}

}  // namespace

constexpr Target kExpression{"expression", run_expression, expression_seeds};

}  // namespace weightmap::fuzz
