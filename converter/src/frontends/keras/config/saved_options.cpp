#include "converter/src/frontends/keras/config/saved_options.h"

#include <utility>

#include "converter/src/frontends/keras/config/keras1.h"
#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

bool is_keras_module(std::string_view module) {
  return is_one_of(module.substr(0, module.find('.')), {"keras", "tf_keras", "keras_core", "tensorflow"});
}

bool looks_like(const ClassDescription& description, const json::Value& config) {
  return description.telltale_option.empty() || config.contains(description.telltale_option);
}

std::string dtype_name(const json::Value& dtype) {
  if (dtype.is_null() || dtype.is_string()) return std::string(dtype.text());
  const json::Value& policy = dtype["config"];
  if (policy["mode"].is_string()) return concat(policy["mode"].text(), "_from_", policy["source_name"].text());
  if (!policy["name"].is_string()) fail(ErrorCode::unsupported, "unknown dtype policy ", json::excerpt(dtype));
  return policy["name"].as_string();
}

void unwrap_array(json::Value& value) {
  if (is_one_of(value["class_name"].text(), {"__numpy__", "__tensor__"})) {
    value = value["config"]["value"];
  } else if (value["type"].text() == "ndarray") {
    value = value["value"];
  }
}

/// An activation is a name, a serialised function or a whole layer. A layer that is more than a function of its
/// options goes under the key "layer", to be read as a part.
void normalise_activation(Layer& owner, json::Value& activation, const ConfigDialect& dialect) {
  // Keras saves TensorFlow's functions like those of the user's, so only the name tells.
  const std::string_view function = activation["config"].text();
  const bool from_tensorflow =
      is_one_of(function, {"softmax_v2", "log_softmax_v2", "swish"}) || is_one_of(function, kTensorFlowActivations);
  if (activation["class_name"].text() == "function" &&
      (from_tensorflow || is_keras_module(activation["module"].text()))) {
    activation = activation["config"];
  }
  if (activation.text() == "softmax_v2") activation = "softmax";
  if (!activation["config"].is_object()) return;
  Layer layer;
  classify(layer, activation, dialect);
  if (layer.kind != Layer::Kind::builtin) {
    fail(ErrorCode::unsupported, "its activation is a layer of class ", quote(layer.class_name));
  }
  if (!is_one_of(layer.class_name, {"Activation", "ReLU", "LeakyReLU", "ThresholdedReLU", "ELU", "Softmax"})) {
    activation = json::Object{{"layer", std::move(activation)}};
    return;
  }
  layer.options = std::move(*activation.find("config"));
  normalise_options(layer, dialect);
  if (owner.problem.empty()) owner.problem = layer.problem;
  if (layer.class_name == "Activation" && layer.options.as_object().size() == 1) {
    activation = layer.options.at("activation");
    return;
  }
  activation = json::Object{{"class_name", layer.class_name}, {"config", std::move(layer.options)}};
}

bool only_affects_training(std::string_view key) {
  return key.ends_with("_initializer") || key.ends_with("_regularizer") || key.ends_with("_constraint") ||
         key == "unit_forget_bias";
}

void normalise_builtin(Layer& layer, const ConfigDialect& dialect) {
  json::Value& options = layer.options;
  std::erase_if(options.as_object(), [](const json::Member& member) { return only_affects_training(member.key); });
  if (dialect.release.generation == Generation::keras1) upgrade_keras1_layer(layer);
  for (json::Member& member : options.as_object()) {
    unwrap_array(member.value);
    if (is_one_of(member.key, {"activation", "recurrent_activation"}))
      normalise_activation(layer, member.value, dialect);
  }
  const ClassDescription* description = dialect.find_class(layer.class_name);
  if (description != nullptr && description->upgrade != nullptr) description->upgrade(layer, dialect.release);
}

}  // namespace

void unwrap_tuples(json::Value& value) {
  if (is_one_of(value["class_name"].text(), {"__tuple__", "TensorShape"})) {
    json::Value* config = value.find("config");
    json::Value* items = config == nullptr ? value.find("items") : config->is_array() ? config : config->find("value");
    if (items != nullptr) value = std::move(*items);
  }
  if (value.is_array()) {
    for (json::Value& item : value.as_array()) unwrap_tuples(item);
  } else if (value.is_object()) {
    for (json::Member& member : value.as_object()) unwrap_tuples(member.value);
  }
}

void classify(Layer& layer, const json::Value& entry, const ConfigDialect& dialect) {
  layer.class_name = layer.saved_class_name = entry.at("class_name").as_string();
  const json::Value& config = entry["config"];
  const json::Value* module = entry.find("module");
  layer.kind = Layer::Kind::custom;
  if (module != nullptr && !is_keras_module(module->text())) return;
  const ClassDescription* description = dialect.find_class(layer.class_name);
  if (description != nullptr) layer.class_name = description->name;
  if (layer.class_name == "Model") layer.class_name = "Functional";

  if (is_one_of(layer.class_name, {"Sequential", "Functional"})) {
    if (config.is_array() || config.contains("layers")) layer.kind = Layer::Kind::model;
    return;
  }
  // Keras 3's operations share class names with layers. In HDF5 only the missing `trainable` sets them apart.
  const bool saves_trainable =
      !is_one_of(layer.class_name, {"InputLayer", "Discretization", "HashedCrossing", "Pipeline"}) &&
      !layer.class_name.starts_with("SpatialDropout");
  const bool keras3_operation = dialect.release.generation == Generation::keras3 && saves_trainable &&
                                (module != nullptr ? module->text().find(".ops") != std::string_view::npos
                                                   : entry.contains("inbound_nodes") && !config.contains("trainable"));
  if (keras3_operation || is_one_of(layer.class_name, {"TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer",
                                                       "InstanceMethod", "InstanceProperty", "ClassMethod"})) {
    layer.kind = Layer::Kind::operation;
  } else if (module != nullptr || (description != nullptr && looks_like(*description, config))) {
    layer.kind = Layer::Kind::builtin;
  }
}

void normalise_options(Layer& layer, const ConfigDialect& dialect) {
  json::Value& options = layer.options;
  options.take("name");
  if (const auto trainable = options.take("trainable")) layer.trainable = trainable->is_null() || is_truthy(*trainable);
  if (layer.kind == Layer::Kind::custom) return;
  // The dtype of a Keras 3 operation is an argument, such as a cast's target.
  if (layer.kind == Layer::Kind::operation && dialect.release.generation == Generation::keras3 &&
      !options["dtype"].is_object())
    return;

  if (const auto dtype = options.take("dtype")) layer.dtype = dtype_name(*dtype);
  const auto input_dtype = options.take("input_dtype");
  std::optional<json::Value> shape = options.take("batch_input_shape");
  if (layer.class_name == "InputLayer") {
    if (input_dtype) layer.dtype = dtype_name(*input_dtype);
    if (!options.contains("batch_shape")) options.set("batch_shape", shape.value_or(json::Value()));
  }
  if (layer.kind == Layer::Kind::builtin) normalise_builtin(layer, dialect);
}

}  // namespace weightmap::converter::keras
