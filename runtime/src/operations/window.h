// The geometry that convolutions and pooling share.
#pragma once

#include "runtime/src/operations/tracer.h"
#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

/// A window over 1 to 3 spatial axes, seen as 3 by putting axes of length 1 in front.
struct WindowGeometry {
  std::array<kernels::WindowAxis, 3> axes;
  std::array<Index, 3> after{};
  int spatial_rank = 0;
  Index batch = 0;
  Index channels = 0;

  /// The position in `axes` of a value's axis.
  [[nodiscard]] int position(int value_axis) const { return value_axis + 2 - spatial_rank; }
  /// Refuses a shape that is empty or too large.
  [[nodiscard]] Shape output_shape(const Planner& planner, Index output_channels) const;
  [[nodiscard]] Index output_lines() const { return batch * axes[0].output * axes[1].output; }
  [[nodiscard]] Index padded_length(int i) const { return axes[i].before + axes[i].input + after[i]; }
  [[nodiscard]] double taps() const;
  /// Whether each output cell reads just the input cell at its own position.
  [[nodiscard]] bool is_pointwise() const;
};

/// Checks and reads a window's settings, leaving the output lengths unset. `sizes` starts with the window's sizes.
WindowGeometry read_window(const Planner& planner, const schema::Window& window, const Shape& input,
                           const Shape& sizes);

/// Also works out the padding and the output lengths of a window that slides over the operation's first input.
WindowGeometry slide_window(const Planner& planner, const schema::Window& window, const Shape& sizes);
/// The same over a value of another shape.
WindowGeometry slide_window(const Planner& planner, const schema::Window& window, const Shape& input,
                            const Shape& sizes);

/// If the operation's first input is deferred zero padding, adds that to the window's own. The window then slides
/// over `Planner::padded_value`.
bool take_over_padding(const Planner& planner, WindowGeometry& geometry);

/// The rule of an operation with a window: it keeps the batch, and a spatial axis along which the window is one cell.
Followed follow_window(const Tracer& tracer, const schema::Window& window, const Shape& sizes);

}  // namespace weightmap::executor
