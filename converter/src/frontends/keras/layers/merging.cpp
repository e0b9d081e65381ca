// Layers that combine several inputs.
#include <algorithm>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/addition.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/einsum.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

/// Keras gives an input of lower rank its missing axes straight after the batch.
KerasTensors inputs_of_one_rank(LayerCall& call) {
  KerasTensors inputs;
  std::int64_t rank = 0;
  for (const KerasTensor* input : call.finish_options().all())
    rank = std::max(rank, inputs.emplace_back(*input).value.rank());
  for (KerasTensor& input : inputs) {
    while (input.value.rank() < rank) input.value = expand(input.value, 1);
  }
  return inputs;
}

std::optional<Value> merged_mask(const LayerCall& call, const KerasTensors& inputs) {
  const auto is_masked = [](const KerasTensor& input) { return input.mask.has_value(); };
  if (std::ranges::none_of(inputs, is_masked) || call.has(quirk::list_input_ends_mask)) return std::nullopt;
  std::optional<Value> merged;
  for (const KerasTensor& input : inputs) {
    if (!input.mask) {
      if (call.has(quirk::merge_unites_masks)) return std::nullopt;
    } else if (!merged) {
      merged = input.mask;
    } else {
      merged =
          call.has(quirk::merge_unites_masks) ? logical_or(*merged, *input.mask) : logical_and(*merged, *input.mask);
    }
  }
  return merged;
}

Value folded(const LayerCall& call, BinaryFunction function, const KerasTensors& inputs) {
  Value result = inputs.front().value;
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const Value& next = inputs[i].value;
    result =
        function == BinaryFunction::add ? keras_add(call.context.quirks, result, next) : binary(function, result, next);
  }
  return result;
}

template <BinaryFunction function>
KerasTensors merge(LayerCall& call) {
  const KerasTensors inputs = inputs_of_one_rank(call);
  if (function == BinaryFunction::subtract && inputs.size() != 2) refuse("expected two inputs, found ", inputs.size());
  const Value result = folded(call, function, inputs);
  return {KerasTensor(result, merged_mask(call, inputs))};
}

KerasTensors average(LayerCall& call) {
  KerasTensors results = merge<BinaryFunction::add>(call);
  Value& value = results.front().value;
  value = binary(BinaryFunction::divide, value, static_cast<double>(call.finish_options().all().size()));
  return results;
}

KerasTensors multiply(LayerCall& call) {
  if (!call.has(quirk::merge_unites_masks)) return merge<BinaryFunction::multiply>(call);
  KerasTensors inputs = inputs_of_one_rank(call);
  const auto mask = merged_mask(call, inputs);
  for (KerasTensor& input : inputs) {
    if (!input.mask) continue;
    const Value one = call.graph.scalar(1, input.value.dtype);
    input.value = select(expand(*input.mask, -1), input.value, one);
  }
  const Value product = folded(call, BinaryFunction::multiply, inputs);
  return {KerasTensor(mask ? zero_unless(expand(*mask, -1), product) : product, mask)};
}

template <BinaryFunction function>
KerasTensors extreme(LayerCall& call) {
  if (!call.has(quirk::merge_unites_masks)) return merge<function>(call);
  const KerasTensors inputs = inputs_of_one_rank(call);
  // A masked step of either operand is replaced by the other's.
  KerasTensor result = inputs.front();
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const KerasTensor& next = inputs[i];
    const Value right = next.mask ? select(expand(*next.mask, -1), next.value, result.value) : next.value;
    const Value left = result.mask ? select(expand(*result.mask, -1), result.value, right) : result.value;
    result.mask = merged_mask(call, {result, next});
    result.value = binary(function, left, right);
  }
  return {KerasTensor(result.value, result.mask)};
}

KerasTensors concatenate_layer(LayerCall& call) {
  const std::int64_t axis = call.options.integer("axis", -1);
  const std::vector<KerasTensor*> inputs = call.finish_options().all();
  std::vector<Value> values;
  values.reserve(inputs.size());
  for (const KerasTensor* input : inputs) values.push_back(input->value);
  KerasTensor result = concatenate(values, axis);
  const auto is_masked = [](const KerasTensor* input) { return input->mask.has_value(); };
  if (std::ranges::none_of(inputs, is_masked) || call.has(quirk::list_input_ends_mask)) return {result};
  const auto over_features = call.has(quirk::merge_unites_masks) ? any_along : all_along;
  std::vector<Value> masks;
  for (const KerasTensor* input : inputs) {
    if (!input->mask) {
      masks.push_back(filled_like(slice_axis(input->value, -1, {0, 1}), 1));
    } else if (input->mask->rank() < input->value.rank()) {
      masks.push_back(expand(*input->mask, -1));
    } else {
      masks.push_back(over_features(*input->mask, {-1}, KeepDims::yes));
    }
  }
  result.mask = over_features(concatenate(masks, axis), {-1}, KeepDims::no);
  return {result};
}

KerasTensors dot(LayerCall& call) {
  const Integers saved_axes = call.options.integers("axes", {});
  const bool normalizes = call.options.flag("normalize");
  if (saved_axes.empty() || saved_axes.size() > 2) call.options.refuse_option("axes");
  const std::vector<KerasTensor*> inputs = call.finish_options().all();
  if (inputs.size() != 2) refuse("expected two inputs, found ", inputs.size());
  std::vector<Value> operands;
  for (std::size_t i = 0; i < 2; ++i) {
    const Value x = as_float(inputs[i]->value);
    const std::int64_t axis = x.axis(i == 0 ? saved_axes.front() : saved_axes.back());
    if (axis == 0) call.options.refuse_option("axes");
    if (x.rank() > 3 && !call.has(quirk::dot_has_one_batch_axis)) refuse("it has an input of more than three axes");
    const double smallest_norm = call.has(quirk::dot_has_smaller_epsilon) ? 1e-7 : 1e-6;
    operands.push_back(normalizes ? unit_length(x, {axis}, smallest_norm) : x);
  }
  return {batched_dot(operands[0], saved_axes.front(), operands[1], saved_axes.back())};
}

/// Turns the Merge of Keras 1 to 2.1 into the class that took over its mode.
void upgrade_merge(keras::Layer& layer, const keras::Release& /*release*/) {
  constexpr std::pair<std::string_view, std::string_view> kMergeModes[] = {
      {"sum", "Add"},     {"mul", "Multiply"},       {"ave", "Average"},
      {"max", "Maximum"}, {"concat", "Concatenate"}, {"dot", "Dot"}};
  const json::Value& saved = layer.options;
  for (const auto& [mode, class_name] : kMergeModes) {
    if (saved["mode"].text() != mode || keras::is_one_of(saved["mode_type"].text(), {"lambda", "function"})) continue;
    json::Value options = json::Object();
    if (mode == "concat") options.set("axis", saved["concat_axis"]);
    if (mode == "dot") options.set("axes", saved.contains("dot_axes") ? saved["dot_axes"] : -1);
    layer.class_name = class_name;
    layer.options = std::move(options);
    return;
  }
  layer.problem = saved["mode"].text() == "cos" ? "the merge mode 'cos' is not supported" : "it merges by Python code";
}

}  // namespace

LayerClasses merging_classes() {
  return {
      {.names = {"Add"}, .lower = merge<BinaryFunction::add>},
      {.names = {"Subtract"}, .lower = merge<BinaryFunction::subtract>},
      {.names = {"Average"}, .lower = average},
      {.names = {"Multiply"}, .lower = multiply},
      {.names = {"Maximum"}, .lower = extreme<BinaryFunction::maximum>},
      {.names = {"Minimum"}, .lower = extreme<BinaryFunction::minimum>},
      {.names = {"Concatenate"}, .lower = concatenate_layer, .former_names = {{"TFDConcat", "Concatenate"}}},
      {.names = {"Dot"}, .lower = dot},
      {.names = {"Merge"}, .upgrade = upgrade_merge},
  };
}

}  // namespace weightmap::converter::lowering
