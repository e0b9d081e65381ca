// What a prediction does not need in advance.
#pragma once

#include <cstdint>

#include "runtime/src/paging/fetch_plan.h"

namespace weightmap {

class Index;

/// Smaller tensors are fetched with their neighbours, however they are used.
inline constexpr std::uint64_t kSmallestSkipped = 2 * kWindowSize;

/// Skips what lies within large embedding tables, unused tensors and attachments.
FetchPlan plan_fetch(const Index& index);

}  // namespace weightmap
