#pragma once

#include <weightmap/dtype.h>

#include <cstddef>
#include <span>

namespace weightmap::converter {

/// Whether whole elements of f32, f16 or bf16 hold no infinity and no NaN. False for any other dtype.
bool all_finite(std::span<const std::byte> elements, DType dtype);

}  // namespace weightmap::converter
