// Steps that each keep only one thread busy, run in pairs, as the two directions of a Bidirectional are.
#include <algorithm>
#include <utility>

#include "runtime/src/planner/planner.h"
#include "runtime/src/planner/stop_check.h"

namespace weightmap::executor {
namespace {

void run_side_by_side(const StepContext& context, const std::vector<SerialStep>& steps) {
  const Index count = std::ssize(steps);
  const Index threads = std::min<Index>(context.threads, count);
  StepContext own = context;
  own.stop = nullptr;
  if (threads > 1) own.threads = 1;
  Index parts = 0;
  Cost cost = 0;
  for (const SerialStep& step : steps) {
    parts = std::max(parts, step.parts);
    cost += step.work.cost;
  }
  for (Index part = 0; part < parts; ++part) {
    if (part > 0 && context.stop != nullptr) context.stop->after(cost / static_cast<Cost>(parts));
    context.run(threads, count, [&](Index i) {
      if (part < steps[i].parts) steps[i].run_part(own, part);
    });
  }
}

}  // namespace

void Planner::add_serial_step(SerialStep step, const PlannedValue& result) {
  if (!needs_data()) return;
  const auto is_unused = [&](Buffer buffer) {
    return buffer == Buffer{} || (lifetimes_[static_cast<std::size_t>(buffer)].last_step == lone_serial_step_->first &&
                                  std::find(step.read.begin(), step.read.end(), buffer) == step.read.end());
  };
  std::vector<SerialStep> steps;
  if (lone_serial_step_ &&
      std::all_of(lone_serial_step_->second.written.begin(), lone_serial_step_->second.written.end(), is_unused)) {
    Step& earlier = plan_.steps[lone_serial_step_->first];
    earlier.run = nullptr;
    plan_.cost -= lone_serial_step_->second.work.cost;
    label_next_step(concat(earlier.label, "+", graph::kind_name(operation())));
    steps.push_back(std::move(lone_serial_step_->second));
    lone_serial_step_.reset();
  } else {
    lone_serial_step_.emplace(plan_.steps.size(), step);
  }
  steps.push_back(std::move(step));
  std::vector<Buffer> buffers;
  Work work;
  for (const SerialStep& each : steps) {
    buffers.insert(buffers.end(), each.read.begin(), each.read.end());
    buffers.insert(buffers.end(), each.written.begin(), each.written.end());
    work = {work.cost + each.work.cost, work.multiply_adds + each.work.multiply_adds};
  }
  add_step(buffers, result, work,
           [steps = std::move(steps)](const StepContext& context) { run_side_by_side(context, steps); });
}

}  // namespace weightmap::executor
