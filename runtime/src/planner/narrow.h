#pragma once

#include <cstdint>
#include <utility>

#include "runtime/src/base/message.h"

namespace weightmap::executor {

/// An int value's element. Throws if 32 bits cannot hold it.
inline std::int32_t narrow_to_int(std::int64_t value) {
  if (!std::in_range<std::int32_t>(value)) fail(ErrorCode::invalid_argument, value, " does not fit in 32 bits");
  return static_cast<std::int32_t>(value);
}

}  // namespace weightmap::executor
