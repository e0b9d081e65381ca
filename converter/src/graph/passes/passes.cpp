#include "converter/src/graph/passes/passes.h"

#include <algorithm>

namespace weightmap::converter::lowering {

void run_passes(MutableGraph& graph) {
  constexpr void (*kPasses[])(MutableGraph&) = {
      pin_lengths,
      fold_constants,
      encode_lengths,
      remove_dead_code,
  };
  for (const auto pass : kPasses) pass(graph);
}

void pin_lengths(MutableGraph& graph) {
  const auto is_recurrent = [](const MutableGraph::Operation& each) {
    return each.kind.type == schema::Kind::Recurrent;
  };
  if (std::ranges::any_of(graph.operations, is_recurrent)) return;
  const auto pin = [](Lengths& lengths) {
    for (Length& length : lengths) length = length.pinned();
  };
  for (MutableGraph::ValueInfo& value : graph.values) pin(value.lengths);
  for (MutableGraph::Operation& operation : graph.operations) pin(operation.lengths);
}

void remove_dead_code(MutableGraph& graph) {
  const std::vector<std::int32_t> readers = graph.readers();
  std::erase_if(graph.operations,
                [&](const MutableGraph::Operation& each) { return !MutableGraph::is_live(each, readers); });
  for (MutableGraph::Operation& operation : graph.operations) {
    while (operation.outputs.size() > 1 && readers[operation.outputs.back()] == 0) operation.outputs.pop_back();
  }
}

}  // namespace weightmap::converter::lowering
