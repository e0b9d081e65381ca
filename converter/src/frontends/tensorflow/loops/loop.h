// A loop of either kind, and how it becomes operations of a graph that has no loops.
#pragma once

#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/node_call.h"

namespace weightmap::converter::lowering::tf {

/// The most steps of one loop that are written out.
inline constexpr std::int64_t kMaxUnrolledSteps = 10'000;

/// A While node, or a frame of TensorFlow 1.
class Loop {
 public:
  virtual ~Loop() = default;

  /// Starts a step in which the loop's variables have these values, and gives its condition.
  virtual Operand begin_step(const Results& variables) = 0;
  /// Lowers the body of the step that was begun last, and gives the variables' next values.
  virtual Results finish_step() = 0;

  Results initial;
  /// For each variable, whether the body only passes it on, as it does the weights.
  std::vector<bool> is_invariant;
};

/// The variables' final values: from `Recurrent` operations where the body is recognised, and else by unrolling.
Results run_loop(const NodeCall& call, Loop& loop);

/// The edge that `edge` leads to through Identity nodes.
Edge edge_behind(const Function& function, Edge edge);

}  // namespace weightmap::converter::lowering::tf
