#include "converter/src/frontends/keras/inner_layers/cut.h"

#include <algorithm>
#include <set>

#include "runtime/src/base/message.h"
#include "schema/limits.h"

namespace weightmap::converter::keras {
namespace {

/// The results of a call that something reads.
struct Demand {
  bool all = false;
  std::set<std::size_t> results{};
};

class Cutter {
 public:
  Cutter(const Architecture& architecture, const Selection& selection)
      : architecture_(architecture), selection_(selection) {}

  /// Walks back from the outputs. `route_` leads to the call of `graph`'s model.
  Cut cut(const Graph& graph, const Demand& outputs) {
    calls_ += graph.calls.size();
    if (calls_ > schema::kMaxGraphValues) fail(ErrorCode::limit_exceeded, "the model unfolds to too many calls");
    Cut result{std::vector<Cut::Step>(graph.calls.size())};
    std::vector<Demand> demands = demands_of_outputs(graph, outputs);
    for (std::size_t call = graph.calls.size(); call-- > 0;) {
      route_.push_back(call);
      Cut::Step& step = result.steps[call];
      Demand& demand = demands[call];
      const bool holds_output = apply_selection(step, demand);
      step.needed = holds_output || demand.all || !demand.results.empty();
      if (step.needed) demand_arguments(graph.calls[call], step, demand, demands);
      route_.pop_back();
    }
    return result;
  }

 private:
  static std::vector<Demand> demands_of_outputs(const Graph& graph, const Demand& outputs) {
    std::vector<Demand> demands(graph.calls.size());
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      const TensorRef& tensor = graph.outputs[i].tensor;
      if (graph.last_call_is_output) {
        demands[tensor.call] = outputs;
      } else if (outputs.all || outputs.results.contains(i)) {
        demands[tensor.call].results.insert(tensor.output);
      }
    }
    return demands;
  }

  /// Returns whether an output lies inside the call.
  bool apply_selection(Cut::Step& step, Demand& demand) const {
    bool holds_output = false;
    for (std::size_t i = 0; i < selection_.outputs.size(); ++i) {
      const ChosenCall& output = selection_.outputs[i];
      if (output.route.size() < route_.size() || !std::equal(route_.begin(), route_.end(), output.route.begin()))
        continue;
      if (output.route.size() > route_.size()) {
        holds_output = true;
        continue;
      }
      step.fetched.push_back(i);
      if (output.result) demand.results.insert(*output.result);
      demand.all = demand.all || !output.result;
    }
    for (std::size_t i = 0; i < selection_.inputs.size(); ++i) {
      const ChosenCall& input = selection_.inputs[i];
      if (input.route != route_) continue;
      step.fed[input.result.value()] = i;
      demand.results.erase(input.result.value());
      demand.all = false;  // Only computing it would tell whether it has other results.
    }
    return holds_output;
  }

  void demand_arguments(const Call& call, Cut::Step& step, const Demand& demand, std::vector<Demand>& demands) {
    const auto demand_all_of = [&](const Argument& argument) {
      for (const TensorRef& tensor : tensors_in(argument)) demands[tensor.call].results.insert(tensor.output);
    };
    const Layer& layer = architecture_.layers[call.layer];
    const bool enters = layer.graph && !layer.definition;
    if (enters) step.inner.push_back(cut(*layer.graph, demand));
    for (std::size_t i = enters ? 1 : 0; i < call.args.size(); ++i) demand_all_of(call.args[i]);
    for (const Keyword& keyword : call.kwargs) demand_all_of(keyword.value);
    if (!enters || call.args.empty()) return;

    const Argument& given = call.args.front();
    const std::vector<TensorRef> tensors = tensors_in(given);
    const std::vector<ModelPort>& ports = layer.graph->inputs;
    if (tensors.size() != ports.size()) return demand_all_of(given);
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (!step.inner.front().steps[ports[i].tensor.call].needed) continue;
      const auto key = std::ranges::find(given.keys, ports[i].name);
      if (key != given.keys.end()) {
        demand_all_of(given.items[key - given.keys.begin()]);
      } else {
        demands[tensors[i].call].results.insert(tensors[i].output);
      }
    }
  }

  const Architecture& architecture_;
  const Selection& selection_;
  std::vector<std::size_t> route_;
  std::size_t calls_ = 0;
};

}  // namespace

Cut cut_model(const Architecture& architecture, const Selection& selection) {
  return Cutter(architecture, selection).cut(architecture.root().graph.value(), {.all = selection.outputs.empty()});
}

}  // namespace weightmap::converter::keras
