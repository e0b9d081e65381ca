// Dense layers, embeddings, masks, layers that do nothing in a prediction, and wrappers.
#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/addition.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/layers/lookup.h"
#include "converter/src/operators/einsum.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

void dense_weights(WeightList& list) {
  list.add("kernel", Shape{kAnyLength, list.size("units")});
  list.add_bias(Shape{list.size("units")});
  list.add_scale_if_quantised();
}

KerasTensors dense_layer(LayerCall& call) {
  const std::int64_t units = call.options.count("units");
  const bool use_bias = call.options.flag("use_bias", true);
  const Activation activation = read_activation(call);
  call.options.ignore("input_dim");
  const Value x = call.finish_options().only_float();
  const Value kernel = call.weight("kernel", {x.length(-1), units});
  return {activation.apply(dense(x, kernel, call.weight_if(use_bias, "bias", {units})))};
}

void einsum_dense_weights(WeightList& list) {
  list.add("kernel");
  if (!list.option("bias_axes").is_null()) list.add("bias");
  list.add_scale_if_quantised();
}

KerasTensors einsum_dense(LayerCall& call) {
  const std::string_view text = call.options.text("equation");
  const bool use_bias = !call.options.take("bias_axes").is_null();
  const Activation activation = read_activation(call);
  call.options.ignore("output_shape");  // It follows from the equation and the kernel's shape.
  const Value x = call.finish_options().only_float();
  const Equation equation = parse_equation(text, {x.rank(), std::ssize(call.source("kernel").shape)});
  Shape shape;
  for (const char letter : equation.operands[1]) {
    const std::size_t axis = equation.operands[0].find(letter);
    shape.push_back(axis == std::string::npos ? kUnknown : x.shape[axis]);
  }
  const Value kernel = call.weight("kernel", shape);
  std::optional<Value> bias;
  if (use_bias) bias = call.weight("bias", call.source("bias").shape);  // Keras shapes it to broadcast.
  const Value y = einsum(equation, {x, kernel}, bias);
  const bool may_be_misplaced = bias && bias->rank() > 1 && bias->shape.back() == 1;
  if (may_be_misplaced && call.has(quirk::einsum_dense_calls_add) &&
      misplaced_bias_axis(call.context.quirks, y.shape, bias->shape)) {
    return {activation.apply(keras_add(call.context.quirks, einsum(equation, {x, kernel}), *bias))};
  }
  return {activation.apply(y)};
}

void embedding_weights(WeightList& list) {
  list.add("embeddings", Shape{list.size("input_dim"), list.size("output_dim")});
  list.add_scale_if_quantised();
}

KerasTensors embedding(LayerCall& call) {
  const Shape shape{call.options.count("input_dim"), call.options.count("output_dim")};
  const bool mask_zero = call.options.flag("mask_zero");
  call.options.ignore("input_length");
  call.options.expect_off({"sparse"});
  const Value ids = call.finish_options().only().value;
  KerasTensor result = look_up(call.context.quirks, call.weight("embeddings", shape), ids, 0);
  if (mask_zero) result.mask = as_truth(ids);
  return {result};
}

KerasTensors masking(LayerCall& call) {
  const double mask_value = call.options.number("mask_value", 0);
  const Value x = call.finish_options().only_float();
  const Value mask = any_along(binary(BinaryFunction::not_equal, x, mask_value), {-1});
  return {KerasTensor(mask_value == 0 ? x : zero_unless(expand(mask, -1), x), mask)};
}

KerasTensors identity(LayerCall& call) {
  call.options.ignore({"rate", "stddev", "noise_shape", "data_format", "l1", "l2"});
  LayerInputs& inputs = call.finish_options();
  const Value x = inputs.only().value;
  return {x.dtype == DType::f32 && call.has(quirk::idle_layer_returns_its_input) ? inputs.unchanged() : x};
}

/// Counts a TimeDistributed as enclosing the layers that are lowered while this lives.
class Distribution {
 public:
  explicit Distribution(ModelContext& context) : context_(context) { ++context_.distributed_depth; }
  Distribution(const Distribution&) = delete;
  Distribution& operator=(const Distribution&) = delete;
  ~Distribution() { --context_.distributed_depth; }

 private:
  ModelContext& context_;
};

/// Whether the layer, or the one that it distributes, has an expression.
bool is_defined(const keras::Architecture& architecture, keras::LayerId id) {
  const keras::Layer& layer = architecture.layers[id];
  const auto inner = layer.class_name == "TimeDistributed" ? layer.part("layer") : std::nullopt;
  return layer.definition != nullptr || (inner && is_defined(architecture, *inner));
}

KerasTensors time_distributed(LayerCall& call) {
  const keras::LayerId inner = call.part("layer");
  // HDF5 gives the wrapper a custom layer's weights, and the definition reads them from there.
  if (is_defined(call.context.architecture, inner)) call.ignore_all_weights();
  const Distribution distribution(call.context);
  CallArguments arguments;
  if (call.arguments.blocked) {  // The inner layer may have a fault of its own to report.
    call.options.refuse_unread();
    refuse_training(call.arguments);
    arguments.blocked = true;
    call.context.lower_inner(inner, arguments);
  }

  LayerInputs& inputs = call.finish_options();
  const std::vector<KerasTensor*> tensors = inputs.all();
  const std::optional<Value> mask = inputs.mask();
  if (mask && tensors.size() > 1) refuse("it has several inputs and a mask");
  const Lengths batch_and_steps = lengths_of(tensors.front()->value, 0, 2);
  KerasTensors steps;
  for (const KerasTensor* input : tensors) steps.emplace_back(merge_axes(input->value, 0, input->value.axis(1) + 1));
  const bool loops = call.has(quirk::time_distributed_always_loops) ||
                     (call.context.fixed_batch && call.has(quirk::time_distributed_loops_over_fixed_batch));
  const bool takes_any_mask =
      call.context.architecture.layers[inner].graph && call.has(quirk::time_distributed_masks_models);
  if (mask && (mask->rank() > 2 || takes_any_mask) && !loops) steps.front().mask = merge_axes(*mask, 0, 2);

  Operand operand;
  operand.kind = Operand::Kind::list;
  for (KerasTensor& step : steps) operand.items.push_back(Operand::of(step));
  arguments.add("", steps.size() == 1 ? operand.items.front() : operand);
  KerasTensors results;
  for (const KerasTensor& step : call.context.lower_inner(inner, arguments)) {
    KerasTensor& result = results.emplace_back(split_axis(step.value, 0, batch_and_steps), inputs.mask_to_pass_on());
    if (loops || !call.has(quirk::time_distributed_takes_inner_mask)) continue;
    if (step.mask) {
      result.mask = split_axis(*step.mask, 0, batch_and_steps);
    } else if (mask) {
      result.mask = any_along(*mask, count_from(2, mask->rank()));
    }
  }
  return results;
}

void spectral_normalization_weights(WeightList& list) { list.defer("vector_u sn_u"); }

/// Training overwrites the layer's kernel with the normalised one.
KerasTensors spectral_normalization(LayerCall& call) {
  call.options.ignore("power_iterations");
  LayerInputs& inputs = call.finish_options();
  const Value x = inputs.only().value;
  KerasTensors results = call.call_part(call.part("layer"), {x, inputs.mask()});
  if (call.has(quirk::spectral_norm_keeps_dtype)) results.front().value = cast(results.front().value, x.dtype);
  return results;
}

KerasTensors lambda(LayerCall& /*call*/) { refuse("it holds Python code"); }

}  // namespace

LayerClasses core_classes() {
  return {
      {.names = {"InputLayer"}},
      {.names = {"Lambda"}, .lower = lambda},
      {.names = {"Dense"},
       .weights = dense_weights,
       .lower = dense_layer,
       .keeps_mask = quirk::always,
       .former_names = {{"TimeDistributedDense", "Dense"}}},
      {.names = {"EinsumDense"}, .weights = einsum_dense_weights, .lower = einsum_dense, .telltale_option = "equation"},
      {.names = {"Embedding"}, .weights = embedding_weights, .lower = embedding},
      {.names = {"Masking"}, .lower = masking},
      {.names = {"Dropout", "SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D", "AlphaDropout",
                 "GaussianDropout", "GaussianNoise", "ActivityRegularization"},
       .lower = identity,
       .keeps_mask = quirk::always},
      {.names = {"Identity"},
       .lower = identity,
       .keeps_mask = quirk::preprocessing_keeps_mask,
       .former_names = {{"TFDIdentity", "Identity"}}},
      {.names = {"TimeDistributed"}, .lower = time_distributed, .holds = Holds::layer},
      {.names = {"SpectralNormalization"},
       .weights = spectral_normalization_weights,
       .lower = spectral_normalization,
       .holds = Holds::layer,
       .telltale_option = "power_iterations"},
      {.names = {"tensorflow_addons.SpectralNormalization"},
       .weights = spectral_normalization_weights,
       .lower = spectral_normalization,
       .holds = Holds::layer,
       .telltale_option = "layer power_iterations"},
  };
}

}  // namespace weightmap::converter::lowering
