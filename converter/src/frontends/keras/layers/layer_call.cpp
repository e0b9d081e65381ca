#include "converter/src/frontends/keras/layers/layer_call.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {
namespace {

/// All that some layer reads. A blocked layer never gets to its own, but any other keyword is still reported.
constexpr std::string_view kLayerKeywords =
    "mask initial_state value key attention_mask query_mask key_mask value_mask return_attention_scores "
    "use_causal_mask";

bool computes_in_float(const keras::Layer& layer) {
  return layer.dtype.empty() ||
         keras::is_one_of(layer.dtype, "float16 bfloat16 float32 float64 mixed_float16 mixed_bfloat16 _infer");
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

void refuse_training(Arguments& arguments) {
  if (arguments.flag(Arguments::kKeywordOnly, "training")) refuse("it is called with training=True");
}

LayerCall::LayerCall(Context& model_context, const keras::Layer& called, Arguments call_arguments)
    : context(model_context),
      layer(called),
      graph(model_context.graph),
      options(called.options),
      arguments(std::move(call_arguments)),
      weights_read_(called.weights.size()) {
  refuse_foreign(layer);
  if (!computes_in_float(layer)) parse_dtype(layer.dtype);
  options.ignore("seed autocast");
  options.expect_off("dynamic quantization_config");
}

bool LayerCall::since(int major, int minor, int patch) const {
  const int own_major = generation() == Generation::keras1 ? 1 : generation() == Generation::keras3 ? 3 : 2;
  if (writer().keras.major != 0) return writer().keras >= keras::Version{major, minor, patch};
  return own_major > major || (own_major == major && (generation() != Generation::keras2 || minor < 4));
}

std::int64_t LayerCall::spatial_rank() const {
  return layer.class_name.at(layer.class_name.find_first_of("123")) - '0';
}

void LayerCall::refuse_unread_options() {
  options.refuse_unread();
  refuse_training(arguments);
  if (arguments.blocked) {
    arguments.refuse_unread(kLayerKeywords);
    throw Blocked();
  }
}

std::vector<Tensor*> LayerCall::tensors_in(const Operand& operand) {
  if (operand.kind == Operand::Kind::constant && operand.json().is_array()) {
    const Numbers numbers(operand.json());
    const DType dtype = operand.dtype.empty() ? numbers.dtype : parse_dtype(operand.dtype);
    return {
        &arrays_.emplace_back(graph.literal(numbers.elements, numbers.shape, is_float(dtype) ? DType::f32 : dtype))};
  }
  if (operand.kind != Operand::Kind::list) return operand.tensors();
  std::vector<Tensor*> all;
  for (const Operand& item : operand.items) {
    for (Tensor* each : tensors_in(item)) all.push_back(each);
  }
  return all;
}

std::vector<Tensor*> LayerCall::tensors() {
  refuse_unread_options();
  std::vector<Tensor*> all = tensors_in(arguments.take(0, ""));
  if (all.empty()) refuse("it has no input");
  return all;
}

Tensor& LayerCall::tensor() {
  const std::vector<Tensor*> all = tensors();
  if (all.size() != 1) refuse("expected one input, found ", all.size());
  return *all.front();
}

Value LayerCall::input() {
  // Before tf.keras, a layer's dtype is only that of the input that it would create.
  if (generation() >= Generation::tf_keras && !computes_in_float(layer)) refuse("it computes in ", layer.dtype);
  return as_float(tensor().value);
}

std::int64_t LayerCall::peek_length(std::int64_t axis) {
  const Tensor* first = arguments.take(0, "").tensor;
  return first == nullptr ? kUnknown : first->value.length(axis);
}

Tensor LayerCall::unchanged() {
  Tensor result = input();
  if (generation() == Generation::keras3 && tensor().value.dtype == DType::f32) {
    result.same_as = arguments.take(0, "").tensor;
  }
  return result;
}

std::optional<Value> LayerCall::own_mask(std::size_t position) {
  const Operand& inputs = arguments.take(0, "");
  const bool listed = inputs.kind == Operand::Kind::list && position < inputs.items.size();
  return (listed ? tensors_in(inputs.items[position]).at(0) : tensors_in(inputs).at(position))->mask;
}

std::optional<Value> LayerCall::mask(std::size_t position) {
  const Operand& given = arguments.take("mask");
  if (given.is_none()) {
    // Keras 3 supplies the argument only to a call with one tensor argument, so not beside an initial state.
    // The others supply it unless the call names it.
    const bool withheld = generation() == Generation::keras3 ? arguments.has_further_tensors() : arguments.has("mask");
    return withheld ? std::nullopt : own_mask(position);
  }
  const std::vector<Operand> masks = given.elements();
  if (position >= masks.size() || masks[position].is_none()) return std::nullopt;
  return masks[position].tensors().at(0)->value;
}

std::optional<Value> LayerCall::mask_to_pass_on() {
  const bool given = !arguments.take("mask").is_none();
  if (generation() == Generation::keras3 ? given && since(3, 11) : given || since(2, 3)) return mask();
  if (since(3, 0) && !since(3, 4) && arguments.take(0, "").kind == Operand::Kind::list) return std::nullopt;
  return own_mask(0);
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
  source(role, shape);
  return graph.stored(bound_tensor(role));
}

std::optional<Value> LayerCall::weight_if(bool present, std::string_view role, const Shape& shape) {
  if (!present) return std::nullopt;
  return weight(role, shape);
}

void LayerCall::ignore_weights(std::string_view roles) {
  for (std::size_t i = 0; i < weights_read_.size(); ++i) {
    if (keras::is_one_of(layer.weights[i].role, roles)) weights_read_[i] = true;
  }
}

keras::LayerId LayerCall::part(std::string_view role) const {
  const auto id = layer.part(role);
  if (!id) refuse("it has no ", role);
  return *id;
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
  refuse_unread_options();
  arguments.refuse_unread();
  const auto unread = std::find(weights_read_.begin(), weights_read_.end(), false);
  if (unread != weights_read_.end()) {
    refuse("its weight ", quote(layer.weights[unread - weights_read_.begin()].name), " is not understood");
  }
}

}  // namespace weightmap::converter::lowering
