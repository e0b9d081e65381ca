// A convolution that feeds a depthwise one, as in MobileNet. The value between them is the network's largest, so it
// is made a band of lines at a time, and never leaves the cache.
#pragma once

#include "runtime/src/operations/window.h"

namespace weightmap::executor {

/// Whether the window's input is too large for the cache, and a band of it is not.
bool suits_bands(const WindowGeometry& geometry);

/// Joins `source`, which has `run_rows`, with the depthwise convolution of its result.
Producer banded_depthwise(Producer source, const WindowGeometry& geometry, Buffer kernel, Work work);

}  // namespace weightmap::executor
