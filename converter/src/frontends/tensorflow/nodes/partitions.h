// The lookup in an embedding table that is stored in several parts.
#pragma once

#include <optional>

#include "converter/src/frontends/tensorflow/evaluation/node_call.h"

namespace weightmap::converter::lowering::tf {

/// `tf.nn.embedding_lookup` deals its ids out with DynamicPartition, gathers from each part of the table, and restores
/// the order with DynamicStitch. Only the sizes in between depend on values. Gives nothing for any other node.
std::optional<Results> fold_partitions(NodeCall& call);

}  // namespace weightmap::converter::lowering::tf
