// A convolution as a matrix product on patches of the padded input.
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

}  // namespace weightmap::executor
