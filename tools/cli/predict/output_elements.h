#pragma once

#include <weightmap/array.h>

#include <cstddef>

namespace weightmap::cli {

std::size_t element_count(const ArrayView& array);

/// One element of a model's output, whatever its real dtype.
double element(const ArrayView& array, std::size_t position);

}  // namespace weightmap::cli
