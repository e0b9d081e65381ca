// The two ways to compute a convolution by matrix products: on patches of the padded input, or by Winograd's shortcut.
#pragma once

#include "runtime/src/operations/window.h"

namespace weightmap::executor {

/// The examples of a batch, which need not be next to one another.
struct Images {
  const float* data = nullptr;
  Index example_stride = 0;

  /// The line that is number `padded_line` through the batch, padded depth and padded height. Null in the padding.
  [[nodiscard]] const float* line(const WindowGeometry& geometry, Index padded_line) const;
};

/// The product for the first group, without its addresses. `geometry` is that of an input that is padded already.
kernels::Product patch_product(const WindowGeometry& geometry, const PlannedValue& kernel, Index groups);

bool suits_winograd(const WindowGeometry& geometry, Index filters);
/// [point, batch, padded depth, padded height, group of cells, channel]
Shape winograd_input_shape(const WindowGeometry& geometry);
void transform_for_winograd(const StepContext& context, const WindowGeometry& geometry, const Images& images,
                            float* points);
/// Without its addresses.
kernels::WinogradProduct winograd_product(WindowGeometry geometry, const PlannedValue& kernel);
Cost winograd_cost(const kernels::WinogradProduct& winograd);
void run_winograd(const StepContext& context, const kernels::WinogradProduct& winograd);

}  // namespace weightmap::executor
