#pragma once

#include <vector>

#include "runtime/src/paging/byte_range.h"

namespace weightmap {

/// What not to fetch in advance, as runs of whole windows in file order.
struct FetchPlan {
  std::vector<ByteRange> skipped;
  std::vector<ByteRange> tables;  ///< Those of `skipped` that are read a few rows at a time.
};

}  // namespace weightmap
