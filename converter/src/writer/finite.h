#pragma once

#include <weightmap/dtype.h>

#include <cstddef>
#include <span>

namespace weightmap::converter {

/// Whether whole elements in one of the kernels' encodings hold no infinity and no NaN. False for any other dtype.
bool all_finite(std::span<const std::byte> elements, DType dtype);

}  // namespace weightmap::converter
