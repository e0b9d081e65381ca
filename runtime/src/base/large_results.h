#pragma once

#include <cstddef>

namespace weightmap {

/// A predictor keeps no hold on the results of a run that take this many bytes or more.
inline constexpr std::size_t kLargeResults = std::size_t{16} << 20;

}  // namespace weightmap
