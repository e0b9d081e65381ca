// Rewriting a graph without changing what it computes.
//
// A pass leaves what it replaces in the graph, dead, because a length may still name one of its values. Only the last
// pass removes anything.
#pragma once

#include "converter/src/graph/mutable_graph.h"

namespace weightmap::converter::lowering {

/// `none` leaves out the passes that only save time, so that a test can compare results with and without them.
enum class Rewrites { all, none };

void run_passes(MutableGraph& graph, Rewrites rewrites);

/// Makes each known length a plain number, unless the graph could be streamed.
void pin_lengths(MutableGraph& graph);

/// Gives 64 bits to the inputs and casts whose integers are looked up, hashed or printed, and 32 to all others.
void choose_integer_widths(MutableGraph& graph);

/// Has a Recurrent give only its last step where no other is read.
void keep_last_steps(MutableGraph& graph);

/// Computes what depends on constants alone, where that neither swells the container nor copies a weight needlessly.
void fold_constants(MutableGraph& graph);

// The passes from here to `fuse_scales` only save time. Each takes linear time, changes a result by rounding at most,
// and keeps the graph's version and its fitness for streaming and batch splitting.

/// Makes a MatMul with a constant matrix a Dense, and reads a transposed operand, or a large weight, where it lies.
void choose_products(MutableGraph& graph);

/// Computes once what several operations compute alike.
void merge_duplicates(MutableGraph& graph);

/// Drops x * 1 and x + 0, joins bounds into one clip, and makes plain functions of small powers.
void simplify_arithmetic(MutableGraph& graph);

/// Recognises GELU, swish, mish, hard sigmoid, hard swish and leaky ReLU.
void fuse_activations(MutableGraph& graph);

/// Recognises LayerNorm, RMSNorm and softmax.
void fuse_normalizations(MutableGraph& graph);

/// Moves transposes together, so that a channels-first network is channels-last from end to end.
void cancel_transposes(MutableGraph& graph);

/// Joins chains of reshapes, and drops those around a Dense, a LayerNorm or a Softmax.
void merge_reshapes(MutableGraph& graph);

/// Moves a bias, scale or activation ahead of the reshapes and crops between it and its Dense or convolution.
void hoist_epilogues(MutableGraph& graph);

/// Makes biases, a LayerNorm's weights and ScaleShifts of arithmetic with a constant for each channel.
void fuse_scales(MutableGraph& graph);

/// Moves each operation's `lengths` into its table or a planned input.
void encode_lengths(MutableGraph& graph);

void remove_dead_code(MutableGraph& graph);

}  // namespace weightmap::converter::lowering
