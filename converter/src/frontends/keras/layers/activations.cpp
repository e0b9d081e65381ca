#include "converter/src/frontends/keras/layers/activations.h"

#include "converter/src/frontends/keras/expressions/defined_layer.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

using F = UnaryFunction;

constexpr double kMaskedScore = -1e9;

struct NamedActivation {
  std::string_view name;
  keras::Quirk releases;  ///< Those in which the name means this.
  Unary unary;
  Value (*composed)(const Value&) = nullptr;
};

// The first row that fits counts.
constexpr NamedActivation kActivations[] = {
    {"linear", quirk::always, {F::identity}},
    {"relu", quirk::always, {F::clip, 0, kInfinity}},
    {"relu6", quirk::has_keras2_activations, {F::clip, 0, 6}},
    {"leaky_relu", quirk::has_tf_keras_activations, {F::leaky_relu, 0.2, kInfinity}},
    {"elu", quirk::always, {F::elu, 1, 1, 1}},
    {"celu", quirk::has_keras3_activations, {F::elu, 1, 1, 1}},
    {"selu", quirk::has_keras2_activations, kSelu},
    {"sigmoid", quirk::always, {F::sigmoid}},
    {"hard_sigmoid", quirk::hard_sigmoid_is_gentler, {F::hard_sigmoid, 1.0 / 6, 0.5}},
    {"hard_sigmoid", quirk::always, {F::hard_sigmoid, 0.2, 0.5}},
    {"sparse_sigmoid", quirk::has_keras3_activations, {F::hard_sigmoid, 0.5, 0.5}},
    {"log_sigmoid", quirk::has_tf_keras_activations, {F::log_sigmoid}},
    {"silu", quirk::has_tf_keras_activations, {F::silu}},
    {"swish", quirk::has_tf_keras_activations, {F::silu}},
    {"hard_silu", quirk::has_keras3_activations, {F::hard_silu, 1.0 / 6, 0.5}},
    {"hard_swish", quirk::has_keras3_activations, {F::hard_silu, 1.0 / 6, 0.5}},
    {"tanh", quirk::always, {F::tanh}},
    {"hard_tanh", quirk::has_keras3_activations, {F::clip, -1, 1}},
    {"softplus", quirk::always, {F::softplus}},
    {"softsign", quirk::always, {F::softsign}},
    {"mish", quirk::has_tf_keras_activations, {F::mish}},
    {"gelu", quirk::has_gelu, {F::gelu}},
    {"exponential", quirk::has_keras2_activations, {F::exp}},
    {"identity", quirk::takes_tensorflow_functions, {F::identity}},
    {"sin", quirk::takes_tensorflow_functions, {F::sin}},
    {"cos", quirk::takes_tensorflow_functions, {F::cos}},
    {"exp", quirk::takes_tensorflow_functions, {F::exp}},
    {"abs", quirk::takes_tensorflow_functions, {F::abs}},
    {"square", quirk::takes_tensorflow_functions, {F::square}},
    {"erf", quirk::takes_tensorflow_functions, {F::erf}},
    {"tanh_shrink", quirk::has_keras3_activations, {}, tanh_shrink},
    {"soft_shrink", quirk::has_keras3_activations, {}, soft_shrink},
    {"hard_shrink", quirk::has_keras3_activations, {}, hard_shrink},
    {"squareplus", quirk::has_keras3_activations, {}, squareplus},
    {"sparse_plus", quirk::has_keras3_activations, {}, sparse_plus},
    {"glu", quirk::has_keras3_activations, {}, glu},
    {"sparsemax", quirk::has_keras3_activations, {}, sparsemax},
};

Integers read_softmax_axes(LayerOptions& options) {
  // None means the last axis in some releases and all axes, the batch included, in others.
  if (options.is_none("axis")) options.refuse_option("axis");
  return options.integers("axis", {-1});
}

/// The layers that apply one function of their options.
std::optional<Activation> read_activation_layer(std::string_view class_name, LayerOptions& options,
                                                keras::Quirks& quirks) {
  if (class_name == "ReLU") {
    const double slope = options.number("negative_slope", 0);
    const double max_value = options.number("max_value", kInfinity);
    return keras_relu(quirks, slope, max_value, options.number("threshold", 0));
  }
  if (class_name == "LeakyReLU") return keras_relu(quirks, options.number("negative_slope", 0.3), kInfinity, 0);
  if (class_name == "ThresholdedReLU") return relu(0, kInfinity, options.number("theta", 1));
  if (class_name == "ELU") return Unary{F::elu, options.number("alpha", 1), 1, 1};
  if (class_name != "Softmax") return std::nullopt;
  const Integers axes = read_softmax_axes(options);
  if (axes == Integers{-1}) return schema::SoftmaxT();
  return Activation([axes](const Value& x) { return softmax(x, axes); });
}

KerasTensors activation(LayerCall& call) {
  const Activation function = read_activation(call);
  if (function.unary && function.unary->function == F::identity) return {call.finish_options().unchanged()};
  return {function.apply(call.finish_options().only_float())};
}

KerasTensors activation_layer(LayerCall& call) {
  const auto function = read_activation_layer(call.layer.class_name, call.options, call.context.quirks);
  return {function.value().apply(call.finish_options().only_float())};
}

KerasTensors softmax_layer(LayerCall& call) {
  const Integers axes = read_softmax_axes(call.options);
  LayerInputs& inputs = call.finish_options();
  const Value x = inputs.only_float();
  const auto mask = inputs.mask();
  if (!mask || !call.has(quirk::softmax_uses_mask)) return {softmax(x, axes)};
  // Keras would line a mask of steps up with the features.
  if (mask->rank() < x.rank() && inputs.only().mask) refuse("it gets a mask of fewer axes than its input");
  return {masked_softmax(call, x, axes, *mask)};
}

void prelu_weights(WeightList& list) { list.add("alpha"); }

KerasTensors prelu(LayerCall& call) {
  const Integers shared_axes = call.options.integers("shared_axes", {});
  const Value x = call.finish_options().only_float();
  Shape shape = x.shape;
  for (const std::int64_t axis : x.axes(shared_axes)) shape[axis] = 1;
  const Value alpha = call.weight("alpha", {shape.begin() + x.axis(1), shape.end()});
  const Value negative = clip(x, -kInfinity, 0) * alpha;
  return {clip(x, 0, kInfinity) + negative};
}

void upgrade_leaky_relu(keras::Layer& layer, const keras::Release& /*release*/) {
  if (auto slope = layer.options.take("alpha")) layer.options.set("negative_slope", std::move(*slope));
}

}  // namespace

Activation::Activation(Unary function)
    : apply([function](const Value& x) { return lowering::unary(x, function); }), unary(function) {}

Activation::Activation(schema::SoftmaxT table)
    : apply([table](const Value& x) { return lowering::softmax(x, {-1}, table.logarithm); }), softmax(table) {}

std::optional<Activation> find_activation(std::string_view name, keras::Quirks& quirks) {
  if (name == "softmax") return schema::SoftmaxT();
  if ((name == "log_softmax" || name == "log_softmax_v2") && quirks.has(quirk::has_tf_keras_activations)) {
    return schema::SoftmaxT{.logarithm = true};
  }
  for (const NamedActivation& row : kActivations) {
    if (row.name != name || !quirks.has(row.releases)) continue;
    return row.composed != nullptr ? Activation(row.composed) : Activation(row.unary);
  }
  return std::nullopt;
}

Activation read_activation(LayerCall& call, std::string_view key, std::string_view otherwise) {
  const json::Value& saved = call.options.take(key);
  const auto& defined = call.context.architecture.defined_activations;
  if (const auto own = defined.find(saved.text()); own != defined.end())
    return defined_activation(call.context, *own->second);
  if (const auto part = call.layer.part(key)) {
    return Activation([&call, id = *part](const Value& x) { return call.call_part(id, x).front().value; });
  }
  std::optional<Activation> found;
  if (saved["config"].is_object()) {
    LayerOptions options(saved["config"]);
    found = read_activation_layer(saved["class_name"].text(), options, call.context.quirks);
    if (found) options.refuse_unread();
  } else if (saved.is_null()) {
    found = find_activation(call.layer.options.contains(key) ? "linear" : otherwise, call.context.quirks);
  } else {
    found = find_activation(saved.text(), call.context.quirks);
  }
  if (!found) call.options.refuse_option(key);
  return *found;
}

Unary keras_relu(keras::Quirks& quirks, double negative_slope, double max_value, double threshold) {
  const bool is_leaky_relu = max_value == kInfinity && threshold == 0;
  if (negative_slope > 1 && is_leaky_relu && quirks.has(quirk::leaky_relu_may_take_maximum)) {
    refuse("what a slope above 1 means depends on the release of TensorFlow, which the file does not tell");
  }
  return relu(negative_slope, max_value, threshold);
}

Value masked_softmax(const LayerCall& call, const Value& x, const Integers& axes, const Value& mask) {
  const Value kept = as_float(mask);
  const Value result = softmax(x + (kept + -1) * -kMaskedScore, axes);
  return call.has(quirk::softmax_zeroes_masked) ? result * kept : result;
}

LayerClasses activation_classes() {
  return {
      {.names = {"Activation"}, .lower = activation, .keeps_mask = quirk::always},
      {.names = {"ELU", "ThresholdedReLU"}, .lower = activation_layer, .keeps_mask = quirk::always},
      {.names = {"LeakyReLU"}, .lower = activation_layer, .keeps_mask = quirk::always, .upgrade = upgrade_leaky_relu},
      {.names = {"ReLU"}, .lower = activation_layer, .keeps_mask = quirk::relu_keeps_mask},
      {.names = {"Softmax"}, .lower = softmax_layer, .keeps_mask = quirk::always},
      {.names = {"PReLU"}, .weights = prelu_weights, .lower = prelu, .keeps_mask = quirk::always},
  };
}

}  // namespace weightmap::converter::lowering
