// Sharing one block of scratch memory among buffers whose lifetimes do not overlap.
#pragma once

#include <cstddef>
#include <span>

namespace weightmap::executor {

inline constexpr std::size_t kScratchAlignment = 64;

struct Lifetime {
  std::size_t bytes = 0;
  std::size_t first_step = 0;
  std::size_t last_step = 0;
  std::size_t offset = 0;  ///< The result, a multiple of 64.
};

/// Sets each offset, and returns the size of the block.
std::size_t lay_out_scratch(std::span<Lifetime> lifetimes);

}  // namespace weightmap::executor
