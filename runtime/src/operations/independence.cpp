#include "runtime/src/operations/independence.h"

#include <algorithm>
#include <numeric>

#include "runtime/src/base/message.h"
#include "runtime/src/graph/graph.h"
#include "runtime/src/operations/tracer.h"

namespace weightmap::executor {
namespace {

InputReach& operator|=(InputReach& reach, const InputReach& more) {
  reach.recurrence |= more.recurrence;
  reach.causal_padding |= more.causal_padding;
  return reach;
}

const schema::Window* sliding_window(const schema::Operation& operation) {
  if (const auto* conv = operation.kind_as_Conv()) return conv->window();
  if (const auto* depthwise = operation.kind_as_DepthwiseConv()) return depthwise->window();
  const auto* pool = operation.kind_as_Pool();
  return pool == nullptr ? nullptr : pool->window();
}

bool pads_causally(const schema::Operation& operation) {
  if (const auto* pad = operation.kind_as_Pad())
    return is_causal(graph::span_of(pad->before()), graph::span_of(pad->after()));
  const schema::Window* window = sliding_window(operation);
  return window != nullptr && is_causal(graph::span_of(window->before()), graph::span_of(window->after()));
}

}  // namespace

bool is_causal(std::span<const std::int32_t> before, std::span<const std::int32_t> after) {
  int count = 0;
  for (std::size_t axis = 0; axis < before.size(); ++axis) {
    if (before[axis] > 0 && (axis >= after.size() || after[axis] == 0)) ++count;
  }
  return count == 1;
}

bool examples_are_independent(const schema::Graph& graph, const Plan& plan) {
  Tracer tracer(graph, plan, 0, std::vector<bool>(plan.inputs.size(), true));
  return tracer.find_obstacle() == nullptr &&
         std::all_of(graph.outputs()->begin(), graph.outputs()->end(),
                     [&](const schema::Port* output) { return tracer.leads(output->value()); });
}

std::vector<InputReach> reach_of_inputs(const schema::Graph& graph) {
  std::vector<InputReach> reach(graph.value_count());
  for (std::size_t position = graph.operations()->size(); position-- > 0;) {
    const schema::Operation& operation = *graph.operations()->Get(position);
    const auto inputs = graph::span_of(operation.inputs());
    const bool recurrent = operation.kind_type() == schema::Kind::Recurrent;
    InputReach onward{.recurrence = recurrent};
    for (const std::int32_t output : *operation.outputs()) onward |= reach[output];
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      constexpr std::size_t kMask = 4;
      if (inputs[i] < 0 || schema::input_use(operation, i) == schema::InputUse::planned) continue;
      if (!recurrent || i == 0 || i == kMask) reach[inputs[i]] |= onward;
    }
    if (pads_causally(operation)) reach[inputs[0]].causal_padding = true;
  }
  std::vector<InputReach> found;
  for (const schema::Port* input : *graph.inputs()) {
    found.push_back(input->shape()->size() >= 2 ? reach[input->value()] : InputReach{});
  }
  return found;
}

StreamTrace trace_stream(const schema::Graph& graph, const Plan& plan, const std::vector<bool>& sequences,
                         Index period) {
  Tracer tracer(graph, plan, 1, sequences, period);
  const schema::Operation* obstacle = tracer.find_obstacle();
  if (obstacle == nullptr) return {{}, tracer.histories(), tracer.common_inner()};
  const schema::Recurrent* recurrent = obstacle->kind_as_Recurrent();
  return {concat("layer ", quote(graph::text_of(obstacle->name())), " (", graph::kind_name(*obstacle), ") ",
                 recurrent != nullptr && recurrent->backward() ? "runs backward" : "needs the whole sequence at once",
                 tracer.reason().empty() ? "" : concat(" (", tracer.reason(), ")")),
          {}};
}

Index common_stride(const schema::Graph& graph) {
  constexpr Index kLongest = 1 << 20;
  std::vector<Index> periods(graph.value_count(), 1);
  Index common = 1;
  for (const schema::Operation* operation : *graph.operations()) {
    Index period = 1;
    for (const std::int32_t input : *operation->inputs()) period = std::lcm(period, input < 0 ? 1 : periods[input]);
    const schema::Window* window = sliding_window(*operation);
    Index stride = 1;
    for (const Index one : graph::span_of(window == nullptr ? nullptr : window->strides())) {
      stride = std::lcm(stride, std::max<Index>(one, 1));
      if (stride > kLongest) return 1;
    }
    common = std::lcm(common, period * stride);
    if (common > kLongest) return 1;
    for (const std::int32_t output : *operation->outputs()) periods[output] = period * stride;
  }
  return common;
}

}  // namespace weightmap::executor
