// Where the planner meets values whose cells are handles: at the ports, and where a long must serve as an int.
#include <utility>

#include "runtime/src/planner/arena.h"
#include "runtime/src/planner/narrow.h"
#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

void Planner::bind_input(const schema::Port& port, const Shape& shape) {
  const DType dtype = graph::dtype_of(port);
  const bool integer = dtype_traits(dtype).is_integer();
  PlannedValue input{shape, integer || dtype == DType::string ? DType::i32 : DType::f32, add_buffer(nullptr, 0)};
  if (dtype == DType::string) input.handles = Handles::strings;
  if (integer && port.wide()) input.handles = Handles::longs;
  if (input.handles != Handles::none) forbid_overlapping_runs();
  plan_.inputs.push_back(input);
  slots_[port.value()].value = input;
  check_size(shape);
}

void Planner::bind_outputs() {
  if (staging_.last) {
    plan_.outputs = {materialize(slots_[graph_.operations()->Get(*staging_.last)->inputs()->Get(0)])};
    require(are_rows(plan_.outputs.front().handles), "only a ragged value has rows to measure");
    return;
  }
  for (const schema::Port* port : *graph_.outputs()) {
    PlannedValue value = materialize(slots_[port->value()]);
    if (value.dtype == DType::qint8) value = widened(value);
    const Handles held = plan_.outputs.emplace_back(value).handles;
    const DType dtype = graph::dtype_of(*port);
    if (are_rows(held) || are_text(held) != (dtype == DType::string)) {
      reject(concat("output ", quote(graph::text_of(port->name())), " is of ", dtype, ", but its value is not"));
    }
  }
}

PlannedValue Planner::narrowed(const PlannedValue& longs) {
  const PlannedValue ints = temporary(longs.shape, DType::i32);
  label_next_step("Narrow");
  add_step({longs.buffer, ints.buffer}, ints, {}, [=](const StepContext& context) {
    const Handle* first = context.data<Handle>(longs.buffer);
    std::transform(first, first + longs.shape.count(), context.data<std::int32_t>(ints.buffer),
                   [&](Handle handle) { return narrow_to_int(context.arena[handle].number); });
  });
  return ints;
}

std::pair<std::size_t, Index> Planner::next_measured() {
  require(measured_count_ < staging_.longest_rows.size(), "its length is that of the longest text in the batch");
  const std::size_t position = measured_count_++;
  return {position, staging_.longest_rows[position]};
}

}  // namespace weightmap::executor
