#pragma once

#include "converter/src/frontends/keras/layers/layer_options.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

/// A layer's `data_format`, as the way to and from the graph's channels-last order.
class Channels {
 public:
  explicit Channels(LayerOptions& options) : first_(options.channels_first()) {}

  [[nodiscard]] bool first() const { return first_; }
  [[nodiscard]] Value to_last(const Value& x) const { return first_ ? move_axis(x, 1, -1) : x; }
  [[nodiscard]] Value restore(const Value& x) const { return first_ ? move_axis(x, -1, 1) : x; }

 private:
  bool first_;
};

}  // namespace weightmap::converter::lowering
