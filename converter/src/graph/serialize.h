#pragma once

#include "converter/src/graph/lowered.h"
#include "converter/src/graph/mutable_graph.h"

namespace weightmap::converter::lowering {

/// Writes a graph whose lengths are encoded and whose dead code is gone, under the lowest version that it needs.
/// Values and derived tensors are numbered afresh, in order of first use. Refuses what a container cannot hold.
Lowered serialize(MutableGraph graph);

}  // namespace weightmap::converter::lowering
