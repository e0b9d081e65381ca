#include "converter/src/frontends/keras/expressions/defined_layer.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/definitions.h"
#include "converter/src/frontends/keras/expressions/evaluator.h"
#include "converter/src/frontends/keras/expressions/layer_names.h"
#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {
namespace {

class DefinedCall {
 public:
  DefinedCall(ModelContext& context, keras::LayerId id, CallArguments& arguments)
      : context_(context),
        layer_(context.architecture.layers[id]),
        arguments_(arguments),
        objects_(context),
        names_(context.architecture, id, context.graph),
        used_(names_.weight_count()) {
    for (std::size_t i = 0; i < arguments.positional_count(); ++i) inputs_.push_back(arguments.take(i, ""));
    context.graph.count_work(used_.size());
  }

  KerasTensors lower(DoubtfulMasks& doubts) {
    const expression::Evaluation evaluation = expression::evaluate(
        *layer_.definition->program, objects_,
        {inputs_, [&](std::string_view name) { return find(name); }, [&] { return names_.describe(); }});
    KerasTensors results;
    for (const Operand& each : evaluation.results) {
      const std::size_t position = results.size();
      KerasTensor& result = results.emplace_back(each.tensor->value);
      if (!evaluation.out_masks) {
        infer_mask(result, each.tensor, doubts);
      } else if (position < evaluation.out_masks->size() && !(*evaluation.out_masks)[position].is_none()) {
        result.mask = as_truth((*evaluation.out_masks)[position].tensor->value);
      }
    }
    return results;
  }

  void note_unused_weight(std::set<std::string>& notes) const {
    const auto unused = std::find(used_.begin(), used_.end(), false);
    if (unused == used_.end()) return;
    notes.insert(concat("the definition of ", quote(layer_.definition->name), " does not use the layer's weight ",
                        names_.weight_text(unused - used_.begin())));
  }

 private:
  Operand weight(std::size_t position) {
    used_[position] = true;
    return objects_.tensor(context_.graph.stored(names_.tensor(position)));
  }

  std::optional<Operand> find(std::string_view name) {
    if (const auto position = names_.find_weight(name)) return weight(*position);
    if (name == "mask" && !arguments_.has("mask")) return inputs_.empty() ? Operand() : masks_of(inputs_.front());
    if (name == "training") {
      refuse_training(arguments_);
      return objects_.constant(false);
    }
    if (arguments_.has(name)) return arguments_.take(name);
    if (const json::Value* setting = names_.find_setting(name)) return objects_.saved(*setting);
    std::vector<Operand> all;
    for (const std::size_t position : names_.find_list(name)) all.push_back(weight(position));
    if (!all.empty()) return objects_.list(std::move(all));
    if (name != "weights") return std::nullopt;
    for (std::size_t i = 0; i < used_.size(); ++i) all.push_back(weight(i));
    return objects_.list(std::move(all));
  }

  /// In the structure of `input`, or None if no part of it has one.
  Operand masks_of(const Operand& input) {
    if (expression::is_tensor(input)) return input.tensor->mask ? objects_.tensor(*input.tensor->mask) : Operand();
    Operand masks = input;
    for (Operand& item : masks.items) item = masks_of(item);
    return std::ranges::all_of(masks.items, &Operand::is_none) ? Operand() : masks;
  }

  /// A Lambda ends a mask, unless it has a function for it. What a class does with one is in its code.
  void infer_mask(KerasTensor& result, KerasTensor* computed, DoubtfulMasks& doubts) {
    std::vector<Operand> inputs;
    for (const Operand& each : inputs_) inputs = joined(std::move(inputs), each.leaves());
    const bool is_lambda = layer_.class_name == "Lambda";
    if (is_lambda && layer_.options["mask"].is_null()) {
      if (std::ranges::count(inputs, computed, &Operand::tensor) == 0) return;
      if (context_.quirks.has(quirk::lambda_may_return_its_input)) result.mask = computed->mask;
      if (context_.quirks.has(quirk::idle_layer_returns_its_input)) result.same_as = computed;
      return;
    }
    std::int64_t rank = is_lambda ? result.value.rank() - 1 : 0;
    for (const Operand& input : inputs) {
      if (input.tensor == nullptr || !input.tensor->mask) continue;
      // A mask cannot outlast the axis of steps.
      const Value& mask = *input.tensor->mask;
      if (mask.rank() < result.value.rank() || mask.shape == result.value.shape) rank = mask.rank();
    }
    if (rank <= 0) return;
    result.mask = doubts.mask_for(result.value, rank,
                                  concat("a later layer depends on whether layer ", quote(layer_.name),
                                         " passes a mask on: add '; output_mask = mask' or '; output_mask = None' to "
                                         "its definition"));
  }

  ModelContext& context_;
  const keras::Layer& layer_;
  CallArguments& arguments_;
  expression::Objects objects_;
  expression::LayerNames names_;
  std::vector<bool> used_;
  std::vector<Operand> inputs_;
};

}  // namespace

KerasTensors lower_defined_layer(ModelContext& context, keras::LayerId id, CallArguments& arguments,
                                 DoubtfulMasks& doubts, std::set<std::string>& notes) {
  if (arguments.blocked) throw Blocked();
  DefinedCall call(context, id, arguments);
  KerasTensors results = call.lower(doubts);
  call.note_unused_weight(notes);
  return results;
}

Activation defined_activation(ModelContext& context, const keras::Definition& definition) {
  // A built-in one may be a single operation, as an RNN needs.
  if (const auto built_in = find_activation(lone_name(*definition.program), context.quirks)) return *built_in;
  return Activation([&context, &definition](const Value& x) {
    expression::Objects objects(context);
    const expression::Surroundings surroundings{{objects.tensor(x)},
                                                [](std::string_view) { return std::optional<Operand>(); },
                                                [] { return std::string("an activation has only x"); }};
    const std::vector<Operand> results = expression::evaluate(*definition.program, objects, surroundings).results;
    if (results.size() != 1) refuse("the definition of its activation gives ", results.size(), " results");
    return as_float(results.front().tensor->value);
  });
}

}  // namespace weightmap::converter::lowering
