// Convolutions of width 3 by Winograd's shortcut.
#pragma once

#include "runtime/src/operations/convolution_products.h"

namespace weightmap::executor {

[[nodiscard]] bool suits_winograd(const WindowGeometry& geometry, Index filters);

/// The input is transformed a slab of lines at a time: it has to stay beside the result, for the cells that are
/// computed directly, and its whole transform would be half as large again.
class WinogradConvolution {
 public:
  WinogradConvolution(Planner& planner, const WindowGeometry& geometry, const PlannedValue& kernel);

  /// Scratch memory for a transformed slab: [point, padded line, group of cells, channel].
  [[nodiscard]] Buffer points() const { return points_; }
  /// It has the multiplications of direct convolution, so that a profile's layers can be compared.
  [[nodiscard]] Work work() const { return work_; }

  void run(const StepContext& context, const Images& images, const kernels::Epilogue& epilogue, float* output) const;

 private:
  [[nodiscard]] Index line_size() const { return groups_per_line_ * geometry_.channels; }
  [[nodiscard]] Index choose_slab_height() const;
  /// These are lines of the output.
  [[nodiscard]] Range slab_from(Index line) const;
  /// Numbered through the batch, the padded depth and the padded height.
  [[nodiscard]] Range padded_lines_under(Range lines) const;
  void transform(const StepContext& context, const Images& images, Range padded) const;

  WindowGeometry geometry_;
  Buffer kernel_;
  Index groups_per_line_;
  Index slab_height_ = 0;
  Buffer points_{};
  kernels::WinogradProduct winograd_;  // Without its addresses.
  Work work_;
};

}  // namespace weightmap::executor
