// Rewriting a graph without changing what it computes.
//
// A pass leaves what it replaces in the graph, dead, because a length may still name one of its values. Only the last
// pass removes anything.
#pragma once

#include "converter/src/graph/mutable_graph.h"

namespace weightmap::converter::lowering {

/// All of them, in order.
void run_passes(MutableGraph& graph);

/// Makes each known length a plain number, unless the graph could be streamed.
void pin_lengths(MutableGraph& graph);

/// Computes what depends on constants alone, where that neither swells the container nor copies a weight needlessly.
void fold_constants(MutableGraph& graph);

/// Moves each operation's `lengths` into its table or a planned input.
void encode_lengths(MutableGraph& graph);

void remove_dead_code(MutableGraph& graph);

}  // namespace weightmap::converter::lowering
