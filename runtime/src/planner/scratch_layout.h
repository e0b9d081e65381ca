// Sharing one block of scratch memory among buffers whose lifetimes do not overlap.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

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

/// Ends the message of a run that passes the limit.
inline constexpr std::string_view kHowToRaiseLimit =
    "; raise it with --max-scratch in the command, or with max_scratch_bytes in Python and C++";

}  // namespace weightmap::executor
