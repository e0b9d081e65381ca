#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "converter/src/frontends/keras/layers/layer_call.h"
#include "converter/src/operators/activations.h"

namespace weightmap::converter::lowering {

struct Activation {
  Activation(Unary function);
  /// Over the last axis.
  Activation(schema::SoftmaxT table);
  Activation(std::function<Value(const Value&)> function) : apply(std::move(function)) {}

  std::function<Value(const Value&)> apply;
  /// Where it is a single operation, as an RNN needs, one of these.
  std::optional<Unary> unary;
  std::optional<schema::SoftmaxT> softmax;
};

/// What the name means in that release, if it is a built-in one there.
std::optional<Activation> find_activation(std::string_view name, keras::Quirks& quirks);

/// Reads an option that holds the name of an activation, or a layer that serves as one. The result refers to `call`.
Activation read_activation(LayerCall& call, std::string_view key = "activation", std::string_view otherwise = "linear");

/// `relu`, but refuses parameters whose meaning the release leaves in doubt.
Unary keras_relu(keras::Quirks& quirks, double negative_slope, double max_value, double threshold);

/// A softmax over the positions where `mask` holds, as the file's Keras computes it.
Value masked_softmax(const LayerCall& call, const Value& x, const Integers& axes, const Value& mask);

}  // namespace weightmap::converter::lowering
