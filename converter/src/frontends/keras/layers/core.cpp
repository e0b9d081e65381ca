// Dense layers, embeddings, masks, layers that do nothing in a prediction, and TimeDistributed.
#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/layers.h"
#include "converter/src/operators/einsum.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

Results dense_layer(LayerCall& call) {
  const std::int64_t units = call.options.count("units");
  const bool use_bias = call.options.flag("use_bias", true);
  const Activation activation = read_activation(call);
  call.options.ignore("input_dim");
  const Value x = call.input();
  const Value kernel = call.weight("kernel", {x.length(-1), units});
  return {activation.apply(dense(x, kernel, call.weight_if(use_bias, "bias", {units})))};
}

Results einsum_dense(LayerCall& call) {
  const std::string_view text = call.options.text("equation");
  const bool use_bias = !call.options.take("bias_axes").is_null();
  const Activation activation = read_activation(call);
  call.options.ignore("output_shape");  // The equation and the kernel's shape settle it.
  const Value x = call.input();
  const Equation equation = parse_equation(text, {x.rank(), std::ssize(call.source("kernel").shape)});
  Shape shape;
  for (const char letter : equation.operands[1]) {
    const std::size_t axis = equation.operands[0].find(letter);
    shape.push_back(axis == std::string::npos ? kUnknown : x.shape[axis]);
  }
  const Value kernel = call.weight("kernel", shape);
  std::optional<Value> bias;
  if (use_bias) bias = call.weight("bias", call.source("bias").shape);  // Keras shapes it to broadcast.
  return {activation.apply(einsum(equation, {x, kernel}, bias))};
}

Results embedding(LayerCall& call) {
  const Shape shape{call.options.count("input_dim"), call.options.count("output_dim")};
  const bool mask_zero = call.options.flag("mask_zero");
  call.options.ignore("input_length");
  call.options.expect_off("sparse");
  const Value ids = call.tensor().value;
  Tensor result = gather(call.weight("embeddings", shape), ids, 0, call.generation() == Generation::keras3);
  if (mask_zero) result.mask = as_truth(ids);
  return {result};
}

Results masking(LayerCall& call) {
  const double mask_value = call.options.number("mask_value", 0);
  const Value x = call.input();
  const Value mask = any_along(binary(BinaryFunction::not_equal, x, mask_value), {-1});
  return {Tensor(mask_value == 0 ? x : zero_unless(expand(mask, -1), x), mask)};
}

Results identity(LayerCall& call) {
  call.options.ignore("rate stddev noise_shape data_format l1 l2");
  Tensor& x = call.tensor();
  return {call.generation() == Generation::keras3 && x.value.dtype == DType::f32 ? call.unchanged() : x.value};
}

/// Makes the steps part of the batch for as long as it lives.
class Distribution {
 public:
  explicit Distribution(Context& context) : context_(context) { ++context_.distributed_depth; }
  Distribution(const Distribution&) = delete;
  Distribution& operator=(const Distribution&) = delete;
  ~Distribution() { --context_.distributed_depth; }

 private:
  Context& context_;
};

Results time_distributed(LayerCall& call) {
  const keras::LayerId inner = call.part("layer");
  const Distribution distribution(call.context);
  Arguments arguments;
  if (call.arguments.blocked) {  // The inner layer may have a fault of its own to report.
    call.options.refuse_unread();
    refuse_training(call.arguments);
    arguments.blocked = true;
    call.context.lower_inner(inner, arguments);
  }

  const std::vector<Tensor*> inputs = call.tensors();
  const std::optional<Value> mask = call.mask();
  if (mask && inputs.size() > 1) refuse("it has several inputs and a mask");
  const Lengths batch_and_steps = lengths_of(inputs.front()->value, 0, 2);
  Results steps;
  for (const Tensor* input : inputs) steps.emplace_back(merge_axes(input->value, 0, input->value.axis(1) + 1));
  // Multi-backend Keras loops over the steps of a fixed batch, and then hands the layer no mask.
  const bool loops =
      call.generation() == Generation::keras1 || (call.generation() == Generation::keras2 && call.context.fixed_batch);
  // In Keras 3 a mask of whole steps has its effect inside a model, on a Multiply for one.
  const bool takes_any_mask = call.generation() == Generation::keras3 && call.context.architecture.layers[inner].graph;
  if (mask && (mask->rank() > 2 || takes_any_mask) && !loops) steps.front().mask = merge_axes(*mask, 0, 2);

  Operand operand;
  operand.kind = Operand::Kind::list;
  for (Tensor& step : steps) operand.items.push_back(Operand::of(step));
  arguments.add("", steps.size() == 1 ? operand.items.front() : operand);
  Results results;
  for (const Tensor& step : call.context.lower_inner(inner, arguments)) {
    Tensor& result = results.emplace_back(split_axis(step.value, 0, batch_and_steps), call.mask_to_pass_on());
    if (loops || call.generation() == Generation::keras3) continue;
    if (step.mask) {
      result.mask = split_axis(*step.mask, 0, batch_and_steps);
    } else if (mask) {
      result.mask = any_along(*mask, count_from(2, mask->rank()));
    }
  }
  return results;
}

constexpr LayerRule kCoreRules[] = {
    {"Dense", dense_layer, Mask::kept},
    {"EinsumDense", einsum_dense},
    {"Embedding", embedding},
    {"Masking", masking},
    {"Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise "
     "ActivityRegularization",
     identity, Mask::kept},
    {"Identity", identity, Mask::kept_by_keras3},
    {"TimeDistributed", time_distributed},
};

}  // namespace

std::span<const LayerRule> core_layers() { return kCoreRules; }

}  // namespace weightmap::converter::lowering
