#include "converter/src/frontends/keras/layers/layer_inputs.h"

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/layer_options.h"
#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {

bool computes_in_float(const keras::Layer& layer) {
  return layer.dtype.empty() || keras::is_one_of(layer.dtype, {"float16", "bfloat16", "float32", "float64",
                                                               "mixed_float16", "mixed_bfloat16", "_infer"});
}

std::vector<KerasTensor*> LayerInputs::all() {
  std::vector<KerasTensor*> tensors = tensors_in(arguments_.take(0, ""));
  if (tensors.empty()) refuse("it has no input");
  return tensors;
}

KerasTensor& LayerInputs::only() {
  const std::vector<KerasTensor*> tensors = all();
  if (tensors.size() != 1) refuse("expected one input, found ", tensors.size());
  return *tensors.front();
}

Value LayerInputs::only_float() {
  if (!computes_in_float(layer_) && quirks_.has(keras::quirk::layer_computes_in_its_dtype)) {
    refuse("it computes in ", layer_.dtype);
  }
  return as_float(only().value);
}

KerasTensor LayerInputs::unchanged() {
  KerasTensor result = only_float();
  if (quirks_.has(keras::quirk::idle_layer_returns_its_input) && only().value.dtype == DType::f32) {
    result.same_as = arguments_.take(0, "").tensor;
  }
  return result;
}

std::vector<KerasTensor*> LayerInputs::tensors_in(const Operand& operand) {
  if (operand.kind == Operand::Kind::constant && operand.json().is_array()) {
    const Numbers numbers(operand.json());
    const DType dtype = operand.dtype.empty() ? numbers.dtype : parse_dtype(operand.dtype);
    const Value array = graph_.literal(numbers.elements, numbers.shape, is_float(dtype) ? DType::f32 : dtype);
    return {&arrays_.emplace_back(array)};
  }
  if (operand.kind != Operand::Kind::list) return operand.tensors();
  std::vector<KerasTensor*> tensors;
  for (const Operand& item : operand.items) {
    for (KerasTensor* each : tensors_in(item)) tensors.push_back(each);
  }
  return tensors;
}

KerasTensor& LayerInputs::first_in(const Operand& operand) {
  const std::vector<KerasTensor*> tensors = tensors_in(operand);
  if (tensors.empty()) refuse("an argument that has to hold a tensor is empty");
  return *tensors.front();
}

std::optional<Value> LayerInputs::own_mask(std::size_t position) {
  const Operand& inputs = arguments_.take(0, "");
  const bool listed = inputs.kind == Operand::Kind::list && position < inputs.items.size();
  if (listed) return first_in(inputs.items[position]).mask;
  const std::vector<KerasTensor*> tensors = all();
  if (position >= tensors.size()) refuse("it has no input ", position + 1);
  return tensors[position]->mask;
}

std::optional<Value> LayerInputs::mask(std::size_t position) {
  const Operand& given = arguments_.take("mask");
  if (given.is_none()) {
    const bool withheld = quirks_.has(keras::quirk::mask_needs_lone_tensor_argument) ? arguments_.has_further_tensors()
                                                                                     : arguments_.has("mask");
    return withheld ? std::nullopt : own_mask(position);
  }
  const std::vector<Operand> masks = given.elements();
  if (position >= masks.size() || masks[position].is_none()) return std::nullopt;
  return masks[position].first_tensor().value;
}

std::optional<Value> LayerInputs::mask_to_pass_on() {
  const bool given = !arguments_.take("mask").is_none();
  if (quirks_.has(given ? keras::quirk::mask_argument_is_passed_on : keras::quirk::mask_none_is_passed_on))
    return mask();
  const bool takes_list = arguments_.take(0, "").kind == Operand::Kind::list;
  if (takes_list && quirks_.has(keras::quirk::list_input_ends_mask)) return std::nullopt;
  return own_mask(0);
}

}  // namespace weightmap::converter::lowering
