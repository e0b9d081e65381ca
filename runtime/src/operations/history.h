// In a stream, the steps that came before a chunk take the place of causal padding.
#pragma once

#include "runtime/src/operations/window.h"

namespace weightmap::executor {

/// The operation's first input with its `Planner::history` in front, which is `fill` at the start of a stream.
PlannedValue with_history(Planner& planner, float fill);

/// The same for a convolution, whose window then has no padding of its own along that axis.
PlannedValue with_history(Planner& planner, WindowGeometry& geometry);

/// `follow_window`, which also lets a stream through a window that reads no later steps. With `pads_with_zeros`, its
/// own padding may be history.
Followed follow_sliding_window(Tracer& tracer, const schema::Window& window, const Shape& sizes, bool pads_with_zeros);

}  // namespace weightmap::executor
