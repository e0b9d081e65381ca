// What a prediction does not need in advance.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/src/paging/byte_range.h"

namespace weightmap {

class Index;

/// Smaller tensors are fetched with their neighbours, however they are used.
inline constexpr std::uint64_t kSmallestSkipped = 2 * kWindowSize;

/// Runs of whole windows, in file order.
struct FetchPlan {
  std::vector<ByteRange> skipped;  ///< Within large embedding tables, unused tensors and attachments.
  std::vector<ByteRange> tables;   ///< Those of `skipped` that are read a few rows at a time.
};

FetchPlan plan_fetch(const Index& index);

}  // namespace weightmap
