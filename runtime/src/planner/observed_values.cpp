// Showing the caller what each operation gives.
#include "runtime/src/planner/planner.h"
#include "runtime/src/planner/stop_check.h"

namespace weightmap::executor {

void Planner::observe_outputs() {
  forbid_overlapping_runs();
  for (const std::int32_t output : *operation().outputs()) {
    if (slots_[output].readers == 0 || !slots_[output].planned.empty()) continue;
    const PlannedValue value = materialize(slots_[output]);
    if (value.handles != Handles::none || (value.dtype != DType::f32 && value.dtype != DType::i32)) continue;
    label_next_step("Observe");
    add_step(
        {value.buffer}, value, {},
        [value, observer = staging_.observer, layer = graph::text_of(operation().name())](const StepContext& context) {
          const std::span bytes(context.data<const std::byte>(value.buffer), value.shape.count() * sizeof(float));
          context.stop->call_back([&] { (*observer)(layer, ArrayView(value.dtype, value.shape, bytes)); });
        });
  }
}

}  // namespace weightmap::executor
