#include "runtime/src/predictor/schedule_cache.h"

#include <algorithm>
#include <utility>

namespace weightmap::executor {
namespace {

// Enough for a stream's usual chunk and its shorter last one, or for a few batch sizes.
constexpr std::size_t kKeptSchedules = 8;

std::size_t plan_bytes(const Plan& plan) {
  constexpr std::size_t kUsualClosure = 512;  // What a step has captured cannot be asked.
  return plan.steps.capacity() * sizeof(Step) + plan.steps.size() * kUsualClosure +
         plan.value_shapes.capacity() * sizeof(Shape) + plan.buffers.capacity() * sizeof(void*) +
         plan.placements.capacity() * sizeof(Plan::Placement);
}

}  // namespace

ScheduleCache::ScheduleCache(const Model& model, const schema::Graph& graph, const PredictOptions& options)
    : model_(model), graph_(graph), options_(options) {
  if (options.streaming) stream_.emplace(model, graph, options.max_scratch_bytes);
}

Schedule& ScheduleCache::schedule_for(std::span<const ArrayView> inputs, std::span<const Index> longest_rows) {
  const auto known = std::find_if(schedules_.begin(), schedules_.end(), [&](const Schedule& schedule) {
    return std::ranges::equal(longest_rows, schedule.longest_rows) &&
           std::equal(inputs.begin(), inputs.end(), schedule.input_shapes.begin(),
                      [](const ArrayView& input, const Shape& shape) { return Shape(input.shape()) == shape; });
  });
  if (known != schedules_.end()) {
    schedules_.splice(schedules_.begin(), schedules_, known);
    return schedules_.front();
  }
  std::vector<Shape> shapes;
  for (const ArrayView& input : inputs) shapes.emplace_back(input.shape());
  const Histories histories = stream_ ? stream_->histories_for(shapes) : Histories();
  schedules_.push_front(make_schedule(model_, graph_, std::move(shapes), options_, longest_rows, histories));
  schedules_.front().longest_rows.assign(longest_rows.begin(), longest_rows.end());
  if (schedules_.size() > kKeptSchedules) schedules_.pop_back();
  return schedules_.front();
}

std::size_t ScheduleCache::memory_bytes() const noexcept {
  std::size_t bytes = 0;
  for (const Schedule& schedule : schedules_) {
    bytes += sizeof(Schedule) + plan_bytes(schedule.piece) + (schedule.rest ? plan_bytes(*schedule.rest) : 0);
  }
  return bytes;
}

void ScheduleCache::prepare_states(const Schedule& schedule, std::span<const ArrayView> inputs,
                                   CarriedStates& states) const {
  const std::size_t planned = schedule.piece.state_count;
  states.prepare(planned + (stream_ ? stream_->held_count() : 0));
  if (stream_) stream_->check_held_inputs(inputs, states.all().subspan(planned));
}

}  // namespace weightmap::executor
