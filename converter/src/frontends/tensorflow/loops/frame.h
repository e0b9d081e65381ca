// Finding the nodes at the border of a TensorFlow 1 loop.
//
// A variable comes in through an Enter, which a Merge joins with the NextIteration of the step before. A Switch on the
// LoopCond then sends it to the body or to its Exit. What no step changes has an Enter alone.
#pragma once

#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/context.h"

namespace weightmap::converter::lowering::tf {

struct Frame : Opaque {
  struct Variable {
    const GraphNode* enter = nullptr;
    const GraphNode* merge = nullptr;
    const GraphNode* next_iteration = nullptr;
    std::vector<const GraphNode*> switches{};
    std::vector<const GraphNode*> exits{};
  };

  const GraphNode* condition = nullptr;
  std::vector<Variable> variables;
  std::vector<const GraphNode*> constant_enters;
};

/// The frame that an Exit leaves. It is found once, and lives as long as `context`. Refuses a malformed one.
const Frame& frame_of(Context& context, const Function& function, const GraphNode& exit);

}  // namespace weightmap::converter::lowering::tf
