// The order in which Keras runs the calls of a Functional model.
#pragma once

#include <cstddef>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"

namespace weightmap::converter::keras {

/// A call as the ordering sees it.
struct CallLinks {
  LayerId layer = 0;
  std::vector<std::size_t> producers;  ///< The calls behind its tensors, in Keras's flattening order.
};

/// Reorders `depth_first`, which lists positions in `calls` as a depth-first walk from the outputs finishes them.
/// Keras runs the calls farthest from the outputs first.
void order_as_keras(const std::vector<CallLinks>& calls, std::vector<std::size_t>& depth_first);

}  // namespace weightmap::converter::keras
