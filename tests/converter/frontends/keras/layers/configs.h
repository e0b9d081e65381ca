// Small Keras configs, written by hand and lowered without weights.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/normalise.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/lower.h"
#include "runtime/src/base/message.h"
#include "tests/support/catch.h"

namespace weightmap::converter::lowering {

inline std::string layer(std::string_view class_name, std::string_view name, std::string_view options = "") {
  return concat(R"({"class_name": ")", class_name, R"(", "config": {"trainable": true, "name": ")", name, '"',
                options.empty() ? "" : ", ", options, "}}");
}

inline std::string sequential(std::string_view shape, const std::vector<std::string>& layers) {
  std::string text = R"({"class_name": "Sequential", "config": {"name": "model", "layers": [)" +
                     layer("InputLayer", "input", concat(R"("batch_input_shape": )", shape));
  for (const std::string& each : layers) text += ", " + each;
  return text + "]}}";
}

/// A model of one call, on an input of shape (?, 3, 4).
inline std::string one_call(std::string entry, std::string_view keywords) {
  entry.pop_back();
  return concat(R"({"class_name": "Functional", "config": {"name": "model", "layers": [)",
                R"({"class_name": "InputLayer", "name": "input", "inbound_nodes": [],)",
                R"( "config": {"name": "input", "batch_input_shape": [null, 3, 4]}}, )", entry,
                R"(, "name": "it", "inbound_nodes": [[["input", 0, 0, {)", keywords, "}]]]}],",
                R"( "input_layers": [["input", 0, 0]], "output_layers": [["it", 0, 0]]}})");
}

/// Gives each weight a tensor of the shape that the config tells, with 4 for any other length.
inline Lowered lower_config(const std::string& text, const std::string& version = "2.15.0",
                            const std::string& backend = "") {
  keras::Architecture architecture = keras::normalise({text, version, backend}, find_layer_class);
  std::vector<SourceTensor> tensors;
  for (keras::Layer& each : architecture.layers) {
    for (keras::Weight& weight : each.weights) {
      weight.tensor = tensors.size();
      SourceTensor& tensor = tensors.emplace_back();
      tensor.name = tensor.source_name = each.name + "/" + weight.name;
      tensor.shape = weight.shape.value_or(Shape{4});
      std::replace(tensor.shape.begin(), tensor.shape.end(), keras::kAnyLength, std::int64_t{4});
    }
  }
  return lower(architecture, tensors);
}

inline void check_refused(const Lowered& lowered, const std::string& reason) {
  INFO(reason);
  CHECK(lowered.graph.empty());
  REQUIRE(lowered.reasons.size() == 1);
  CHECK_THAT(lowered.reasons.front(), test::mentions(reason));
}

}  // namespace weightmap::converter::lowering
