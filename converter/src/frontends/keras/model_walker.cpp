#include "converter/src/frontends/keras/model_walker.h"

#include <set>

#include "converter/src/frontends/keras/calls/operators.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/model_inputs.h"
#include "converter/src/frontends/keras/refusal_log.h"
#include "converter/src/frontends/keras/shape_check.h"

namespace weightmap::converter::lowering {
namespace {

using keras::Layer;
using keras::LayerId;

class ModelWalker {
 public:
  ModelWalker(const keras::Architecture& architecture, keras::Quirks& quirks, std::span<const SourceTensor> tensors)
      : layers_(architecture.layers),
        graph_(tensors),
        context_{architecture, quirks, graph_, {}},
        refusals_(architecture, graph_) {
    context_.lower_inner = [this](LayerId id, CallArguments arguments) {
      Outcome outcome = lower_call(id, std::move(arguments));
      if (!outcome) throw Blocked();
      return std::move(*outcome);
    };
  }

  Lowered run() {
    Lowered refused;
    try {
      refusals_.attempt(0, [&] { return lower_root(); });
      if (refusals_.empty()) return graph_.finish();
      refused.reasons = refusals_.reasons();
    } catch (const Error& error) {
      refused.reasons = refusals_.reasons();
      refused.reasons.emplace_back(error.what());
    }
    refused.misfit = std::move(context_.misfit);
    return refused;
  }

 private:
  KerasTensors lower_root() {
    const Layer& root = layers_.front();
    refuse_foreign(root);
    if (!root.graph) refuse("it is no Sequential or Functional model");
    const bool keep_batch = needs_declared_batch(context_.architecture);
    std::vector<Outcome> outcomes(root.graph->calls.size());
    for (const keras::ModelPort& port : root.graph->inputs) {
      const LayerId id = root.graph->calls[port.tensor.call].layer;
      outcomes[port.tensor.call] =
          refusals_.attempt(id, [&] { return KerasTensors{declare_input(context_, port, layers_[id], keep_batch)}; });
    }
    const std::vector<KerasTensor*> results = lower_graph(*root.graph, outcomes);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto& ports = root.graph->outputs;
      graph_.output(i < ports.size() ? ports[i].name : concat(ports.back().name, '_', i), results[i]->value,
                    results.size() == ports.size() ? ports[i].alias : "");
    }
    return {};
  }

  Outcome lower_call(LayerId id, CallArguments arguments) {
    graph_.count_work(1);
    return refusals_.attempt(id, [&] {
      const Layer& layer = layers_[id];
      refuse_foreign(layer);
      if (layer.graph) return lower_nested(*layer.graph, arguments);
      if (layer.kind == Layer::Kind::operation) return lower_operator(context_, layer, std::move(arguments));
      LayerCall call(context_, layer, std::move(arguments));
      return lower_layer(call);
    });
  }

  /// `outcomes` has an entry for each call, and those of the inputs are filled in.
  std::vector<KerasTensor*> lower_graph(const keras::Graph& graph, std::vector<Outcome>& outcomes) {
    std::vector<bool> is_input(graph.calls.size());
    ShapeCheck shapes(context_.architecture, graph);
    for (const keras::ModelPort& port : graph.inputs) {
      const std::size_t call = port.tensor.call;
      is_input[call] = true;
      if (const KerasTensor* given = find({call, 0}, outcomes)) shapes.note_input(graph.calls[call], given->value);
    }
    for (std::size_t i = 0; i < graph.calls.size(); ++i) {
      if (is_input[i]) continue;
      const keras::Call& call = graph.calls[i];
      CallArguments arguments;
      const auto add = [&](std::string_view keyword, const keras::Argument& argument) {
        Operand operand = resolve(argument, outcomes, arguments.blocked);
        shapes.check(argument, operand);
        arguments.add(keyword, std::move(operand));
      };
      for (const keras::Argument& each : call.args) add("", each);
      for (const auto& [name, each] : call.kwargs) {
        if (name.empty()) refuse("a call has a keyword without a name");
        add(name, each);
      }
      outcomes[i] = lower_call(call.layer, std::move(arguments));
      shapes.note_call(call);
    }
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

  static KerasTensor* find(const keras::TensorRef& reference, std::vector<Outcome>& outcomes) {
    Outcome& outcome = outcomes[reference.call];
    if (!outcome) return nullptr;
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

  KerasTensors lower_nested(const keras::Graph& graph, CallArguments& arguments) {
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
      for (KerasTensor* output : lower_graph(graph, outcomes)) {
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
};

}  // namespace

Lowered walk_model(const keras::Architecture& architecture, keras::Quirks& quirks,
                   std::span<const SourceTensor> tensors) {
  return ModelWalker(architecture, quirks, tensors).run();
}

}  // namespace weightmap::converter::lowering
