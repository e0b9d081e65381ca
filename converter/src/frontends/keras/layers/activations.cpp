#include "converter/src/frontends/keras/layers/activations.h"

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/layers.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

using F = UnaryFunction;

constexpr double kMaskedScore = -1e9;

Value last_axis_softmax(const Value& x) { return softmax(x, {-1}); }
Value log_softmax(const Value& x) { return softmax(x, {-1}, true); }

struct NamedActivation {
  std::string_view names;
  /// Before it, the name can only be a function of the user's, which may compute anything.
  Generation since;
  Unary unary;
  Value (*composed)(const Value&) = nullptr;
};

// The first row that fits counts.
constexpr NamedActivation kActivations[] = {
    {"linear", Generation::keras1, {F::identity}},
    {"relu", Generation::keras1, {F::clip, 0, kInfinity}},
    {"relu6", Generation::keras2, {F::clip, 0, 6}},
    {"leaky_relu", Generation::tf_keras, {F::leaky_relu, 0.2, kInfinity}},
    {"elu", Generation::keras1, {F::elu, 1, 1, 1}},
    {"celu", Generation::keras3, {F::elu, 1, 1, 1}},
    {"selu", Generation::keras2, kSelu},
    {"sigmoid", Generation::keras1, {F::sigmoid}},
    {"hard_sigmoid", Generation::keras3, {F::hard_sigmoid, 1.0 / 6, 0.5}},
    {"hard_sigmoid", Generation::keras1, {F::hard_sigmoid, 0.2, 0.5}},
    {"sparse_sigmoid", Generation::keras3, {F::hard_sigmoid, 0.5, 0.5}},
    {"log_sigmoid", Generation::keras3, {F::log_sigmoid}},
    {"silu swish", Generation::tf_keras, {F::silu}},
    {"hard_silu hard_swish", Generation::keras3, {F::hard_silu, 1.0 / 6, 0.5}},
    {"tanh", Generation::keras1, {F::tanh}},
    {"hard_tanh", Generation::keras3, {F::clip, -1, 1}},
    {"softplus", Generation::keras1, {F::softplus}},
    {"softsign", Generation::keras1, {F::softsign}},
    {"mish", Generation::tf_keras, {F::mish}},
    {"gelu", Generation::tf_keras, {F::gelu}},
    {"exponential", Generation::keras2, {F::exp}},
    {"softmax", Generation::keras1, {}, last_axis_softmax},
    {"log_softmax log_softmax_v2", Generation::tf_keras, {}, log_softmax},
    {"tanh_shrink", Generation::keras3, {}, tanh_shrink},
    {"soft_shrink", Generation::keras3, {}, soft_shrink},
    {"hard_shrink", Generation::keras3, {}, hard_shrink},
    {"squareplus", Generation::keras3, {}, squareplus},
    {"sparse_plus", Generation::keras3, {}, sparse_plus},
    {"glu", Generation::keras3, {}, glu},
    {"sparsemax", Generation::keras3, {}, sparsemax},
};

/// The layers that apply one function of their options.
std::optional<Activation> read_activation_layer(std::string_view class_name, Options& options) {
  if (class_name == "ReLU") {
    const double slope = options.number("negative_slope", 0);
    const double max_value = options.number("max_value", kInfinity);
    return relu(slope, max_value, options.number("threshold", 0));
  }
  if (class_name == "LeakyReLU") return relu(options.number("negative_slope", 0.3), kInfinity, 0);
  if (class_name == "ThresholdedReLU") return relu(0, kInfinity, options.number("theta", 1));
  if (class_name == "ELU") return Unary{F::elu, options.number("alpha", 1), 1, 1};
  if (class_name != "Softmax") return std::nullopt;
  return Activation([axes = options.integers("axis", {-1})](const Value& x) { return softmax(x, axes); });
}

Results activation(LayerCall& call) {
  const Activation function = read_activation(call);
  if (function.unary && function.unary->function == F::identity) return {call.unchanged()};
  return {function.apply(call.input())};
}

Results activation_layer(LayerCall& call) {
  const auto function = read_activation_layer(call.layer.class_name, call.options);
  return {function.value().apply(call.input())};
}

Results relu_layer(LayerCall& call) {
  Results results = activation_layer(call);
  const auto mask = call.mask_to_pass_on();
  // In TensorFlow up to 2.4 the layer does not support masking, and by 2.6 it does.
  if (call.generation() != Generation::tf_keras || call.since(2, 6)) {
    results.front().mask = mask;
  } else if (mask && call.since(2, 5)) {
    refuse("whether it passes a mask on in Keras 2.5 is not known");
  }
  return results;
}

Results softmax_layer(LayerCall& call) {
  const Integers axes = call.options.integers("axis", {-1});
  const Value x = call.input();
  const auto mask = call.mask();
  if (!mask || !call.since(2, 4)) return {softmax(x, axes)};
  // Keras would line a mask of steps up with the features.
  if (mask->rank() < x.rank() && call.tensor().mask) refuse("it gets a mask of fewer axes than its input");
  return {masked_softmax(call, x, axes, *mask)};
}

Results prelu(LayerCall& call) {
  const Integers shared_axes = call.options.integers("shared_axes", {});
  const Value x = call.input();
  Shape shape = x.shape;
  for (const std::int64_t axis : x.axes(shared_axes)) shape[axis] = 1;
  const Value alpha = call.weight("alpha", {shape.begin() + x.axis(1), shape.end()});
  const Value negative = clip(x, -kInfinity, 0) * alpha;
  return {clip(x, 0, kInfinity) + negative};
}

constexpr LayerRule kActivationRules[] = {
    {"Activation", activation, Mask::kept},
    {"LeakyReLU ELU ThresholdedReLU", activation_layer, Mask::kept},
    {"ReLU", relu_layer},
    {"Softmax", softmax_layer, Mask::kept},
    {"PReLU", prelu, Mask::kept},
};

}  // namespace

Activation::Activation(Unary function)
    : apply([function](const Value& x) { return lowering::unary(x, function); }), unary(function) {}

std::optional<Activation> find_activation(std::string_view name, Generation generation) {
  for (const NamedActivation& row : kActivations) {
    if (generation < row.since || !keras::is_one_of(name, row.names)) continue;
    return row.composed != nullptr ? Activation(row.composed) : Activation(row.unary);
  }
  return std::nullopt;
}

Activation read_activation(LayerCall& call, std::string_view key, std::string_view otherwise) {
  const json::Value& saved = call.options.take(key);
  std::optional<Activation> found;
  if (saved["config"].is_object()) {
    Options options(saved["config"]);
    found = read_activation_layer(saved["class_name"].text(), options);
    if (found) options.refuse_unread();
  } else if (saved.is_null()) {
    found = find_activation(call.layer.options.contains(key) ? "linear" : otherwise, call.generation());
  } else if (saved.text() != "gelu" || call.since(2, 4)) {  // Before that, people wrote their own, often with tanh.
    found = find_activation(saved.text(), call.generation());
  }
  if (!found) call.options.refuse_option(key);
  return *found;
}

Value masked_softmax(const LayerCall& call, const Value& x, const Integers& axes, const Value& mask) {
  const Value kept = as_float(mask);
  const Value result = softmax(x + (kept + -1) * -kMaskedScore, axes);
  return call.since(3, 10) ? result * kept : result;
}

std::span<const LayerRule> activation_layers() { return kActivationRules; }

}  // namespace weightmap::converter::lowering
