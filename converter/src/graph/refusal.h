#pragma once

#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering {

/// Gives up on the layer being lowered. The parts say why, as a phrase that follows the layer's name.
template <typename... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(ErrorCode::unsupported, parts...);
}

}  // namespace weightmap::converter::lowering
