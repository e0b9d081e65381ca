#include "converter/src/graph/passes/passes.h"

#include <algorithm>

namespace weightmap::converter::lowering {

void run_passes(MutableGraph& graph, Rewrites rewrites) {
  constexpr void (*kRewrites[])(MutableGraph&) = {
      choose_products,  // Before a transposed weight is folded.
      merge_duplicates,
      fold_constants,  // The patterns read only constants that a tensor holds.
      simplify_arithmetic, merge_duplicates, fuse_activations,
      fuse_normalizations,  // Before moving a transpose takes the last axis from a normalisation.
      keep_last_steps,      // Before a transpose is moved past the slice.
      cancel_transposes,
      fuse_normalizations,  // Again, since moving a transpose can also give it the last axis.
      merge_reshapes,
      hoist_epilogues,  // After the patterns, which it would tear apart.
      fuse_scales,         merge_duplicates,
  };
  pin_lengths(graph);
  choose_integer_widths(graph);
  if (rewrites == Rewrites::all) {
    for (const auto pass : kRewrites) pass(graph);
  }
  fold_constants(graph);
  encode_lengths(graph);
  remove_dead_code(graph);
}

void pin_lengths(MutableGraph& graph) {
  if (graph.could_stream()) return;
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
