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
    const float* written = context.states[position].read(y.shape);
    std::memcpy(context.data(y.buffer), written == nullptr ? context.data(initial.buffer) : written,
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
    std::memcpy(context.states[position].write(x.shape), context.data(x.buffer), x.shape.count() * sizeof(float));
  });
}

// Each piece of a run would write the slot again.
Followed follow(Tracer& /*tracer*/, const schema::WriteState& /*write*/) { return std::nullopt; }

}  // namespace weightmap::executor
