#include "runtime/src/operations/independence.h"

#include "runtime/src/base/message.h"
#include "runtime/src/graph/graph.h"
#include "runtime/src/operations/tracer.h"

namespace weightmap::executor {

bool examples_are_independent(const schema::Graph& graph, const Plan& plan) {
  Tracer tracer(graph, plan, 0, std::vector<bool>(plan.inputs.size(), true));
  return tracer.find_obstacle() == nullptr &&
         std::all_of(graph.outputs()->begin(), graph.outputs()->end(),
                     [&](const schema::Port* output) { return tracer.leads(output->value()); });
}

std::vector<bool> sequence_inputs(const schema::Graph& graph) {
  std::vector<bool> feeds_steps(graph.value_count());
  for (std::size_t position = graph.operations()->size(); position-- > 0;) {
    const schema::Operation& operation = *graph.operations()->Get(position);
    const auto inputs = graph::span_of(operation.inputs());
    const bool recurrent = operation.kind_type() == schema::Kind::Recurrent;
    const bool feeds = std::any_of(operation.outputs()->begin(), operation.outputs()->end(),
                                   [&](std::int32_t output) { return feeds_steps[output]; });
    if (!recurrent && !feeds) continue;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      constexpr std::size_t kMask = 4;
      if (inputs[i] < 0 || schema::input_use(operation, i) == schema::InputUse::planned) continue;
      if (!recurrent || i == 0 || i == kMask) feeds_steps[inputs[i]] = true;
    }
  }
  std::vector<bool> sequences;
  for (const schema::Port* input : *graph.inputs()) {
    sequences.push_back(feeds_steps[input->value()] && input->shape()->size() >= 2);
  }
  return sequences;
}

std::optional<std::string> obstacle_to_streaming(const schema::Graph& graph, const Plan& plan) {
  const schema::Operation* obstacle = Tracer(graph, plan, 1, sequence_inputs(graph)).find_obstacle();
  if (obstacle == nullptr) return std::nullopt;
  const schema::Recurrent* recurrent = obstacle->kind_as_Recurrent();
  return concat("layer ", quote(graph::text_of(obstacle->name())), " (", graph::kind_name(*obstacle), ") ",
                recurrent != nullptr && recurrent->backward() ? "runs backward" : "needs the whole sequence at once");
}

}  // namespace weightmap::executor
