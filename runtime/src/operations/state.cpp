// ReadState and WriteState.
#include <cstring>

#include "runtime/src/operations/operations.h"

namespace weightmap::executor {

void plan(Planner& planner, const schema::ReadState& read) {
  const PlannedValue initial = planner.value(0);
  const PlannedValue y = planner.output(initial.shape, initial.dtype);
  const std::size_t position = planner.add_state();
  planner.state_slots()[read.slot()] = {position, y};
  planner.add_step({initial.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    const CarriedState& state = context.states[position];
    if (!state.current.empty() && state.current_shape != y.shape) {
      fail(ErrorCode::invalid_argument, "it carries a state of shape ", shape_text(state.current_shape),
           ", but these inputs need ", shape_text(y.shape), "; reset the predictor to change that");
    }
    std::memcpy(context.data(y.buffer), state.current.empty() ? context.data(initial.buffer) : state.current.data(),
                y.shape.count() * sizeof(float));
  });
}

Followed follow(Tracer& tracer, const schema::ReadState& /*read*/) { return tracer.trace(0); }

void plan(Planner& planner, const schema::WriteState& write) {
  const auto& [slot_position, read] = planner.state_slots().at(write.slot());
  const PlannedValue x = planner.value(0);
  planner.require(x.dtype == read.dtype, "its slot holds ", read.dtype, ", but it gets ", x.dtype);
  planner.require_shape(x.shape, read.shape, "the next state");
  planner.set_output(x);
  planner.add_step({x.buffer}, x, {}, [x, position = slot_position](const StepContext& context) {
    CarriedState& state = context.states[position];
    state.next.resize(x.shape.count());
    state.next_shape = x.shape;
    std::memcpy(state.next.data(), context.data(x.buffer), x.shape.count() * sizeof(float));
  });
}

// Each piece of a run would write the slot again.
Followed follow(Tracer& /*tracer*/, const schema::WriteState& /*write*/) { return std::nullopt; }

}  // namespace weightmap::executor
