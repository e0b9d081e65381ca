#include "runtime/src/planner/step.h"

#include "runtime/src/base/message.h"

namespace weightmap::executor {

const float* CarriedState::read(const Shape& shape) const {
  if (current.empty()) return nullptr;
  // A state may have come from bytes, so its shape does not vouch for its size.
  if (current_shape != shape || std::ssize(current) != shape.count()) {
    fail(ErrorCode::invalid_argument, "it carries a state of shape ", shape_text(current_shape),
         ", but these inputs need ", shape_text(shape), "; reset the predictor to change that");
  }
  return current.data();
}

float* CarriedState::write(const Shape& shape) {
  next.resize(shape.count());
  next_shape = shape;
  return next.data();
}

}  // namespace weightmap::executor
