#pragma once

#include <optional>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"

namespace weightmap::converter::lowering::tf {

/// The port of `node` that an edge reads. In a function, an edge gives the name that the operation's definition has
/// for it, which the file does not hold. Nothing if the operation has no such result.
std::optional<std::size_t> port_of(const GraphNode& node, const Edge& edge);

}  // namespace weightmap::converter::lowering::tf
