#include "converter/src/frontends/keras/layers/layer_call.h"

#include <algorithm>

#include "converter/src/graph/derived.h"

namespace weightmap::converter::lowering {
namespace {

/// The call arguments that one class or another understands. A blocked layer does not get far enough to read its own,
/// so only keywords outside this list can be reported for it.
constexpr std::string_view kLayerKeywords =
    "mask initial_state value key attention_mask query_mask key_mask value_mask return_attention_scores "
    "use_causal_mask";

/// Refuses a quantised or complex layer. Whether an integer type will do depends on the class.
void refuse_exotic_dtype(const keras::Layer& layer) {
  if (!computes_in_float(layer) && !find_dtype(layer.dtype)) refuse("dtype ", quote(layer.dtype), " is not supported");
}

bool fits(const Shape& expected, const Shape& found) {
  return std::equal(expected.begin(), expected.end(), found.begin(), found.end(),
                    [](std::int64_t wanted, std::int64_t length) { return wanted == kUnknown || wanted == length; });
}

}  // namespace

void refuse_foreign(const keras::Layer& layer) {
  if (layer.kind == keras::Layer::Kind::custom) refuse("it is a custom class, whose code is not in the file");
  if (!layer.problem.empty()) refuse(layer.problem);
}

void refuse_training(CallArguments& arguments) {
  if (arguments.flag(CallArguments::kKeywordOnly, "training")) refuse("it is called with training=True");
}

LayerCall::LayerCall(ModelContext& model_context, const keras::Layer& called, CallArguments call_arguments)
    : context(model_context),
      layer(called),
      graph(model_context.graph),
      options(called.options),
      arguments(std::move(call_arguments)),
      inputs_(called, arguments, graph, context.quirks),
      weights_read_(called.weights.size()) {
  refuse_foreign(layer);
  refuse_exotic_dtype(layer);
  options.ignore({"seed", "autocast", "lora_rank", "lora_alpha"});
  options.expect_off({"dynamic", "quantization_config"});
}

LayerInputs& LayerCall::finish_options() {
  options.refuse_unread();
  refuse_training(arguments);
  if (arguments.blocked) {
    arguments.refuse_unread(kLayerKeywords);
    throw Blocked();
  }
  return inputs_;
}

std::int64_t LayerCall::peek_length(std::int64_t axis) {
  const KerasTensor* first = arguments.take(0, "").tensor;
  return first == nullptr ? kUnknown : first->value.length(axis);
}

std::size_t LayerCall::bound_tensor(std::string_view role) {
  const keras::Weight* found = layer.weight(role);
  if (found == nullptr || !found->tensor) refuse("it has no weight ", quote(role));
  weights_read_[found - layer.weights.data()] = true;
  return *found->tensor;
}

const SourceTensor& LayerCall::source(std::string_view role) {
  const SourceTensor& tensor = graph.source(bound_tensor(role));
  if (!is_float(tensor.dtype)) refuse("tensor ", quote(tensor.name), " holds ", tensor.dtype);
  if (element_count(tensor.shape) == 0) refuse("tensor ", quote(tensor.name), " is empty");
  return tensor;
}

const SourceTensor& LayerCall::source(std::string_view role, const Shape& shape) {
  const SourceTensor& tensor = source(role);
  if (fits(shape, tensor.shape)) return tensor;
  const std::string misfit = concat("tensor ", quote(tensor.source_name), " has shape ", shape_text(tensor.shape),
                                    ", but layer ", quote(layer.name), " needs ", shape_text(shape));
  if (context.misfit.empty()) context.misfit = misfit;
  refuse(misfit);
}

Value LayerCall::weight(std::string_view role, const Shape& shape) {
  const SourceTensor& stored = source(role, shape);
  const std::string left = concat("lora_", role, "_a");
  if (layer.weight(left) == nullptr || stored.shape.empty()) return graph.stored(bound_tensor(role));
  const std::int64_t rank = source(left).shape.empty() ? 1 : source(left).shape.back();
  const double scale = options.number("lora_alpha", static_cast<double>(rank)) / static_cast<double>(rank);
  const SourceTensor& rows = source(left, joined(Shape(stored.shape.begin(), stored.shape.end() - 1), {rank}));
  const SourceTensor& columns = source(concat("lora_", role, "_b"), {rank, stored.shape.back()});
  return derive(concat(role, "_with_lora"), plus_product(stored, scale, rows, columns));
}

std::optional<Value> LayerCall::weight_if(bool present, std::string_view role, const Shape& shape) {
  if (!present) return std::nullopt;
  return weight(role, shape);
}

void LayerCall::ignore_weight(std::string_view role) {
  for (std::size_t i = 0; i < weights_read_.size(); ++i) {
    if (layer.weights[i].role == role) weights_read_[i] = true;
  }
}

keras::LayerId LayerCall::part(std::string_view role) const {
  const auto id = layer.part(role);
  if (!id) refuse("it has no ", role);
  return *id;
}

KerasTensors LayerCall::call_part(keras::LayerId id, KerasTensor input) {
  CallArguments inner;
  input.same_as = nullptr;
  inner.add("", Operand::of(input));
  KerasTensors results = context.lower_inner(id, std::move(inner));
  for (KerasTensor& result : results) result.same_as = nullptr;  // `input` ends here.
  return results;
}

void LayerCall::read_part(keras::LayerId id, const std::function<void(LayerCall&)>& read) {
  const keras::Layer& held = context.architecture.layers[id];
  graph.count_work(1);
  try {
    LayerCall call(context, held, {});
    read(call);
    call.refuse_unread();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::limit_exceeded) throw;
    refuse("in its ", quote(held.name), " (", printable(held.saved_class_name), "), ", error.what());
  }
}

void LayerCall::refuse_unread() {
  finish_options();
  arguments.refuse_unread();
  const auto unread = std::find(weights_read_.begin(), weights_read_.end(), false);
  if (unread != weights_read_.end()) {
    refuse("its weight ", quote(layer.weights[unread - weights_read_.begin()].name), " is not understood");
  }
}

}  // namespace weightmap::converter::lowering
