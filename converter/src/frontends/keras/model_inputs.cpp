#include "converter/src/frontends/keras/model_inputs.h"

#include <algorithm>
#include <map>

#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

DType input_dtype(const keras::Layer& input) {
  return input.dtype.empty() || input.dtype.starts_with("mixed_") ? DType::f32 : parse_dtype(input.dtype);
}

/// Keras matches a dict to a model's inputs by name.
std::vector<KerasTensor*> inputs_in_order(const keras::Graph& graph, const Operand& given) {
  std::vector<KerasTensor*> inputs = given.tensors();
  if (inputs.size() != graph.inputs.size()) refuse("expected ", graph.inputs.size(), " inputs, found ", inputs.size());
  if (given.kind != Operand::Kind::dict || inputs.size() == 1) return inputs;
  std::map<std::string_view, KerasTensor*> by_name;
  for (std::size_t i = 0; i < given.keys.size(); ++i) by_name[given.keys[i]] = given.items[i].tensor;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = by_name[graph.inputs[i].name];
    if (inputs[i] == nullptr) refuse("it is not given its input ", quote(graph.inputs[i].name));
  }
  return inputs;
}

/// `tensor` cast to the input's dtype, and with a last axis of 1 added or dropped if its rank then fits.
KerasTensor conformed(KerasTensor tensor, const keras::Layer& input) {
  const json::Value& declared = input.options["batch_shape"];
  if (!declared.is_array()) return tensor;
  const json::Array& shape = declared.as_array();
  Value& x = tensor.value;
  if (x.rank() == std::ssize(shape) + 1 && x.length(-1) == 1) x = squeeze(x, {-1});
  if (x.rank() == std::ssize(shape) - 1 && shape.back() == 1) x = expand(x, -1);
  if (!input.dtype.empty()) x = cast(x, is_float(input_dtype(input)) ? DType::f32 : input_dtype(input));
  return tensor;
}

/// Whether the model is a Sequential without an input shape, and its first layer applies a mask.
bool starts_unbuilt_with_masked_layer(const keras::Architecture& architecture, const keras::Graph& model) {
  if (!model.last_call_is_output || model.calls.size() < 2) return false;
  return architecture.layers[model.calls[0].layer].options["batch_shape"].is_null() &&
         keras::is_one_of(architecture.layers[model.calls[1].layer].class_name,
                          {"SimpleRNN", "GRU", "LSTM", "RNN", "Bidirectional", "GlobalAveragePooling1D"});
}

}  // namespace

bool needs_declared_batch(const keras::Architecture& architecture) {
  return std::ranges::any_of(architecture.layers, [](const keras::Layer& layer) {
    return layer.kind == keras::Layer::Kind::operation || keras::is_truthy(layer.options["stateful"]);
  });
}

Value declare_input(ModelContext& context, const keras::ModelPort& port, const keras::Layer& input, bool keep_batch) {
  refuse_foreign(input);
  LayerOptions options(input.options);
  const json::Value& saved = options.take("batch_shape");
  options.expect_off({"sparse", "ragged", "optional"});
  options.refuse_unread();
  if (!saved.is_array() || saved.as_array().empty()) {
    refuse("the file does not give its shape: add 'batch_input_shape' to the first layer in the config's JSON, ",
           "and pass that as --architecture");
  }
  Shape shape;
  for (const json::Value& length : saved.as_array()) shape.push_back(length.is_null() ? kUnknown : length.as_integer());
  context.fixed_batch = context.fixed_batch || shape.front() != kUnknown;
  if (!keep_batch) shape.front() = kUnknown;
  return context.graph.input(port.name, input_dtype(input), shape, port.alias);
}

NestedInputs enter_nested_model(ModelContext& context, const keras::Graph& model, CallArguments& arguments) {
  NestedInputs inputs{.outer = inputs_in_order(model, arguments.take(0, "")), .inner = {}};
  const std::vector<Operand> masks = arguments.take("mask").leaves();
  for (std::size_t i = 0; i < inputs.outer.size(); ++i) {
    KerasTensor& outer = *inputs.outer[i];
    const keras::Layer& input_layer = context.architecture.layers[model.calls[model.inputs[i].tensor.call].layer];
    KerasTensor inner = context.quirks.has(quirk::model_conforms_inputs) ? conformed(outer, input_layer) : outer;
    if (inner.mask && starts_unbuilt_with_masked_layer(context.architecture, model) &&
        context.quirks.has(quirk::unbuilt_sequential_may_drop_mask)) {
      refuse("it has no input shape, so whether its first layer gets the mask depends on the release of TensorFlow");
    }
    if (context.quirks.has(quirk::nested_model_shares_tensors)) {
      if (inner.value.id == outer.value.id) inner.same_as = &outer;
    } else if (arguments.has("mask")) {
      inner.mask.reset();
    }
    if (i < masks.size() && !masks[i].is_none()) inner.identity().mask = masks[i].first_tensor().value;
    inputs.inner.push_back(std::move(inner));
  }
  return inputs;
}

}  // namespace weightmap::converter::lowering
