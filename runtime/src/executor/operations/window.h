// The geometry that convolutions and pooling share.
#pragma once

#include "runtime/src/executor/planner.h"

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
  [[nodiscard]] double taps() const;
};

/// Checks and reads a window's settings, leaving the output lengths unset. `sizes` starts with the window's sizes.
WindowGeometry read_window(const Planner& planner, const schema::Window& window, const Shape& input,
                           const Shape& sizes);

/// Also works out the padding and the output lengths of a window that slides over the operation's first input.
WindowGeometry slide_window(const Planner& planner, const schema::Window& window, const Shape& sizes);

/// The operation's first input. If that is held-back zero padding, its source instead, with the padding added to
/// the window's own.
Value take_over_padding(Planner& planner, WindowGeometry& geometry);

}  // namespace weightmap::executor
