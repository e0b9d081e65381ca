#include "converter/src/frontends/keras/model_walker.h"

#include <set>

#include "converter/src/frontends/keras/calls/operators.h"
#include "converter/src/frontends/keras/expressions/defined_layer.h"
#include "converter/src/frontends/keras/inner_layers/cut_run.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/model_inputs.h"
#include "converter/src/frontends/keras/refusal_log.h"
#include "converter/src/frontends/keras/remedies.h"
#include "converter/src/frontends/keras/shape_check.h"

namespace weightmap::converter::lowering {
namespace {

using keras::Layer;
using keras::LayerId;

class ModelWalker {
 public:
  ModelWalker(const keras::Architecture& architecture, keras::Quirks& quirks, std::span<const SourceTensor> tensors,
              const keras::Selection& selection)
      : layers_(architecture.layers),
        graph_(tensors),
        context_{architecture, quirks, graph_, {}},
        refusals_(architecture, graph_),
        selected_(context_, selection) {
    context_.lower_inner = [this](LayerId id, CallArguments arguments) {
      Outcome outcome = lower_call(id, std::move(arguments));
      if (!outcome) throw Blocked();
      return std::move(*outcome);
    };
  }

  /// What the selection's only output would be. Nothing if that is refused.
  std::optional<TensorOutline> outline(const FedOutlines& fed) {
    const Outcome results = refusals_.attempt(0, [&] { return lower_root(fed); });
    if (!results) return std::nullopt;
    const KerasTensor& result = results->front();
    return TensorOutline{result.value.dtype, result.value.shape, result.mask ? result.mask->rank() : 0};
  }

  Lowered run(const FedOutlines& fed) {
    Lowered refused;
    try {
      refusals_.attempt(0, [&] { return lower_root(fed); });
      if (refusals_.empty()) return finish();
      refused.reasons = refusals_.reasons();
      refused.bad_definition = refusals_.bad_definition();
      refused.advice = suggest_definitions(context_.architecture, refusals_, graph_);
      if (shorter_model_) refused.advice.push_back(*shorter_model_);
    } catch (const Error& error) {
      refused.reasons = refusals_.reasons();
      refused.reasons.emplace_back(error.what());
    }
    refused.misfit = std::move(context_.misfit);
    return refused;
  }

 private:
  Lowered finish() {
    Lowered lowered = graph_.finish();
    if (std::vector<std::string> reasons = doubts_.reasons_in(lowered); !reasons.empty()) {
      lowered = {};
      lowered.reasons = std::move(reasons);
    }
    lowered.advice.assign(notes_.begin(), notes_.end());
    return lowered;
  }

  KerasTensors lower_root(const FedOutlines& fed) {
    const Layer& root = layers_.front();
    refuse_foreign(root);
    if (!root.graph) refuse("it is no Sequential or Functional model");
    const bool keep_batch = needs_declared_batch(context_.architecture);
    const keras::Cut* cut = selected_.start(fed, doubts_);
    std::vector<Outcome> outcomes(root.graph->calls.size());
    for (const keras::ModelPort& port : root.graph->inputs) {
      if (cut != nullptr && !cut->steps[port.tensor.call].needed) continue;
      const LayerId id = root.graph->calls[port.tensor.call].layer;
      outcomes[port.tensor.call] =
          refusals_.attempt(id, [&] { return KerasTensors{declare_input(context_, port, layers_[id], keep_batch)}; });
      if (cut != nullptr && outcomes[port.tensor.call]) graph_.drop_last_input_if_unread();
    }
    lower_calls(*root.graph, outcomes, cut);
    if (cut == nullptr && !refusals_.empty()) shorter_model_ = suggest_outputs(context_.architecture, outcomes);
    if (selected_.has_outputs()) return selected_.declare_outputs();
    const std::vector<KerasTensor*> results = outputs_of(*root.graph, outcomes);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (selected_.is_left_out(*results[i])) continue;
      const auto& ports = root.graph->outputs;
      graph_.output(i < ports.size() ? ports[i].name : concat(ports.back().name, '_', i), results[i]->value,
                    results.size() == ports.size() ? ports[i].alias : "");
    }
    return {};
  }

  Outcome lower_call(LayerId id, CallArguments arguments, const keras::Cut* cut = nullptr) {
    graph_.count_work(1);
    return refusals_.attempt(id, [&] {
      const Layer& layer = layers_[id];
      if (layer.definition) return lower_defined_layer(context_, id, arguments, doubts_, notes_);
      refuse_foreign(layer);
      if (layer.graph) return lower_nested(*layer.graph, arguments, cut);
      if (layer.kind == Layer::Kind::operation) return lower_operator(context_, layer, std::move(arguments));
      LayerCall call(context_, layer, std::move(arguments));
      return lower_layer(call);
    });
  }

  /// `outcomes` has an entry for each call, and those of the inputs are filled in. Without a `cut`, all are needed.
  void lower_calls(const keras::Graph& graph, std::vector<Outcome>& outcomes, const keras::Cut* cut) {
    std::vector<bool> is_input(graph.calls.size());
    ShapeCheck shapes(context_.architecture, graph);
    for (const keras::ModelPort& port : graph.inputs) {
      const std::size_t call = port.tensor.call;
      is_input[call] = true;
      if (const KerasTensor* given = find({call, 0}, outcomes)) shapes.note_input(graph.calls[call], given->value);
    }
    for (std::size_t i = 0; i < graph.calls.size(); ++i) {
      const keras::Call& call = graph.calls[i];
      const keras::Cut::Step* step = cut == nullptr ? nullptr : &cut->steps[i];
      if (!is_input[i] && (step == nullptr || step->needed)) {
        const keras::Cut* inner = step == nullptr || step->inner.empty() ? nullptr : step->inner.data();
        outcomes[i] = lower_call(call.layer, arguments_of(call, outcomes, shapes), inner);
        shapes.note_call(call);
      }
      if (step != nullptr) selected_.exchange(*step, outcomes[i]);
    }
  }

  CallArguments arguments_of(const keras::Call& call, std::vector<Outcome>& outcomes, ShapeCheck& shapes) {
    CallArguments arguments;
    const auto add = [&](std::string_view keyword, const keras::Argument& argument) {
      Operand operand = resolve(argument, outcomes, arguments.blocked);
      if (selected_.keeps_recorded_shape(operand)) shapes.check(argument, operand);
      arguments.add(keyword, std::move(operand));
    };
    for (const keras::Argument& each : call.args) add("", each);
    for (const auto& [name, each] : call.kwargs) {
      if (name.empty()) refuse("a call has a keyword without a name");
      add(name, each);
    }
    return arguments;
  }

  std::vector<KerasTensor*> outputs_of(const keras::Graph& graph, std::vector<Outcome>& outcomes) {
    if (graph.outputs.empty()) refuse("it has no output");
    std::vector<KerasTensor*> results;
    for (const keras::ModelPort& port : graph.outputs) {
      const Outcome& outcome = outcomes[port.tensor.call];
      if (!outcome) throw Blocked();
      results.push_back(find(port.tensor, outcomes));
      for (std::size_t i = 1; graph.last_call_is_output && i < outcome->size(); ++i) {
        results.push_back(find({port.tensor.call, i}, outcomes));
      }
    }
    return results;
  }

  KerasTensor* find(const keras::TensorRef& reference, std::vector<Outcome>& outcomes) {
    Outcome& outcome = outcomes[reference.call];
    if (!outcome) return nullptr;
    if (reference.output >= outcome->size() && selected_.is_partial(*outcome)) return &outcome->back();
    if (reference.output >= outcome->size())
      refuse("it uses output ", reference.output, " of a layer that has no such");
    return &(*outcome)[reference.output].identity();
  }

  Operand resolve(const keras::Argument& argument, std::vector<Outcome>& outcomes, bool& blocked) {
    graph_.count_work(1);
    Operand operand = Operand::of(argument.value);
    operand.kind = argument.kind;
    operand.dtype = argument.dtype;
    operand.keys.assign(argument.keys.begin(), argument.keys.end());
    for (const keras::Argument& item : argument.items) operand.items.push_back(resolve(item, outcomes, blocked));
    if (argument.kind == Operand::Kind::tensor) {
      operand.tensor = find(argument.tensor, outcomes);
      blocked = blocked || operand.tensor == nullptr;
    }
    return operand;
  }

  KerasTensors lower_nested(const keras::Graph& graph, CallArguments& arguments, const keras::Cut* cut) {
    graph_.count_work(graph.inputs.size() + graph.outputs.size());
    std::vector<Outcome> outcomes(graph.calls.size());
    const NestedInputs inputs = arguments.blocked ? NestedInputs() : enter_nested_model(context_, graph, arguments);
    for (std::size_t i = 0; i < inputs.inner.size(); ++i)
      outcomes[graph.inputs[i].tensor.call] = KerasTensors{inputs.inner[i]};
    const auto check_call = [&] {
      refuse_training(arguments);
      arguments.refuse_unread("mask");
    };
    try {
      const std::set<KerasTensor*> outer(inputs.outer.begin(), inputs.outer.end());
      KerasTensors results;
      lower_calls(graph, outcomes, cut);
      for (KerasTensor* output : outputs_of(graph, outcomes)) {
        results.emplace_back(*output).same_as = outer.contains(output) ? output : nullptr;
      }
      check_call();
      return results;
    } catch (const Blocked&) {
      check_call();  // The call may have a fault of its own to report.
      throw;
    }
  }

  const std::vector<Layer>& layers_;
  GraphBuilder graph_;
  ModelContext context_;
  RefusalLog refusals_;
  DoubtfulMasks doubts_;
  CutRun selected_;
  std::set<std::string> notes_;
  std::optional<std::string> shorter_model_;  ///< Advice, if only the model's tail is refused.
};

}  // namespace

Lowered walk_model(const keras::Architecture& architecture, keras::Quirks& quirks,
                   std::span<const SourceTensor> tensors, const keras::Selection& selection) {
  // A fed layer is first lowered on its own, from those that are fed before it, to learn what it gives.
  FedOutlines fed;
  keras::Selection earlier;
  try {
    for (const keras::ChosenCall& input : selection.inputs) {
      earlier.outputs = {input};
      fed.push_back(ModelWalker(architecture, quirks, tensors, earlier).outline(fed));
      earlier.inputs.push_back(input);
    }
  } catch (const Error&) {
    fed.resize(selection.inputs.size());  // The part that is cut off is too large, so the config has to tell.
  }
  return ModelWalker(architecture, quirks, tensors, selection).run(fed);
}

}  // namespace weightmap::converter::lowering
