// A convolution that feeds a depthwise one, and perhaps that a pointwise one, as in MobileNet. The values between them
// are the network's largest. So they are made a band of lines or a slice of channels at a time, in the workspace of
// the thread that needs them, and never leave its cache.
#pragma once

#include "runtime/src/operations/window.h"

namespace weightmap::executor {

/// Whether a depthwise window gains by having `source` make its input in parts.
bool suits_bands(const WindowGeometry& geometry, const Producer& source);

/// Joins `source` with the depthwise convolution of its result.
Producer banded_depthwise(Producer source, const WindowGeometry& geometry, Buffer kernel, Work work);

/// Joins `source`, which has `run_bands`, with a product that takes each of its rows alone.
Producer banded_product(Producer source, const kernels::Product& product, Buffer weights);

}  // namespace weightmap::executor
