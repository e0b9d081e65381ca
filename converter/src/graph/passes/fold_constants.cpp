#include <algorithm>

#include "converter/src/graph/constant_evaluator.h"
#include "converter/src/graph/passes/passes.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering {
namespace {

/// A value of at most this many elements is folded even where it is larger than what it is made from.
constexpr std::int64_t kSmallConstant = 1 << 16;

struct Constancy {
  bool constant = false;
  /// The runtime reads it straight from a tensor, at no cost.
  bool in_place = false;
  /// The elements of the tensors that it is made from.
  std::int64_t source_elements = 0;
};

/// Whether a Slice takes whole rows of a large value, which is one contiguous range.
bool takes_rows(const MutableGraph& graph, const MutableGraph::Operation& operation) {
  const schema::SliceT* slice = operation.kind.AsSlice();
  if (slice == nullptr || graph.element_count(operation.inputs.front()) <= kSmallConstant) return false;
  const Lengths& whole = graph.values[operation.inputs.front()].lengths;
  const Lengths& part = graph.values[operation.outputs.front()].lengths;
  return std::equal(whole.begin() + 1, whole.end(), part.begin() + 1) &&
         std::ranges::all_of(slice->intervals, [](const schema::Interval& each) { return each.step() == 1; });
}

std::vector<Constancy> find_constants(const MutableGraph& graph) {
  std::vector<Constancy> found(graph.values.size());
  for (std::int32_t id = 0; id < std::ssize(found); ++id) {
    const std::int64_t count = graph.element_count(id);
    if (graph.values[id].tensor) found[id] = {count <= kMaxEvaluatedElements, true, count};
  }
  for (const MutableGraph::Operation& operation : graph.operations) {
    Constancy result{.constant = operation.can_fold() && all_numbers(operation.lengths)};
    for (const std::int32_t input : operation.inputs) {
      if (input < 0) continue;
      result.constant = result.constant && found[input].constant;
      result.source_elements = std::min(result.source_elements + found[input].source_elements, kMaxEvaluatedElements);
    }
    for (const std::int32_t output : operation.outputs) {
      const std::int64_t count = graph.element_count(output);
      result.constant = result.constant && count > 0 && count <= kMaxEvaluatedElements;
    }
    if (!result.constant) continue;
    const bool is_view = operation.kind.type == schema::Kind::Reshape || takes_rows(graph, operation);
    result.in_place = is_view && found[operation.inputs.front()].in_place;
    for (const std::int32_t output : operation.outputs) found[output] = result;
  }
  return found;
}

/// The constants that are worth storing, and that something needs which is not itself folded.
std::vector<bool> choose_folded(const MutableGraph& graph) {
  const std::vector<Constancy> constants = find_constants(graph);
  std::vector<std::int32_t> needed(graph.values.size());
  std::vector<bool> folded(graph.values.size());
  for (const MutableGraph::Port& port : graph.outputs) needed[port.value] = 1;
  for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend(); ++operation) {
    for (const std::int32_t output : operation->outputs) {
      const auto& [constant, in_place, source_elements] = constants[output];
      folded[output] = needed[output] > 0 && constant && !in_place &&
                       graph.element_count(output) <= std::max(kSmallConstant, source_elements);
      if (folded[output]) needed[output] = 0;
    }
    if (!MutableGraph::is_live(*operation, needed)) continue;
    for (const std::int32_t input : operation->inputs) {
      if (input >= 0) needed[input] = 1;
    }
  }
  return folded;
}

}  // namespace

void fold_constants(MutableGraph& graph) {
  const std::vector<bool> folded = choose_folded(graph);
  const std::vector<std::int32_t> producers = graph.producers();
  std::vector<std::int32_t> replacements(folded.size(), -1);
  ConstantEvaluator evaluator(graph, producers);
  for (const MutableGraph::Operation& operation : graph.operations) {
    for (const std::int32_t output : operation.outputs) {
      if (!folded[output]) continue;
      try {
        replacements[output] = graph.add_constant(evaluator.evaluate(output), operation.name, "folded");
      } catch (const Error& error) {
        fail(error.code(), quote(graph.names[operation.name]), ": ", error.what());
      }
    }
  }
  graph.replace_uses(replacements);
}

}  // namespace weightmap::converter::lowering
