#include "runtime/src/predictor/schedule_cache.h"

#include "runtime/src/operations/independence.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

// Enough for a stream's usual chunk and its shorter last one, or for a few batch sizes.
constexpr std::size_t kKeptSchedules = 8;

// A large prime, so that windows fit into it and no other length is mistaken for it.
constexpr Index kTrialLength = 1009;

}  // namespace

ScheduleCache::ScheduleCache(const Model& model, const schema::Graph& graph, const PredictOptions& options)
    : model_(model), graph_(graph), options_(options) {
  if (!options.streaming) return;
  sequences_ = sequence_inputs(graph);
  // Where the shapes are known but for batch and length, refuse now rather than at the first run.
  std::vector<Shape> shapes;
  for (const schema::Port* port : *graph.inputs()) {
    Shape& shape = shapes.emplace_back(graph::span_of(port->shape()));
    if (shape.rank() > 0 && shape[0] < 0) shape[0] = 1;
    if (sequences_[shapes.size() - 1]) shape[1] = 1;
    if (std::find(shape.begin(), shape.end(), -1) != shape.end()) return;
  }
  check_streaming(shapes, false);
}

void ScheduleCache::check_streaming(const std::vector<Shape>& shapes, bool from_caller) {
  const auto cannot_stream = [&](const auto&... parts) {
    fail(ErrorCode::unsupported, printable(model_.path()), ": cannot stream: ", parts...);
  };
  if (std::find(sequences_.begin(), sequences_.end(), true) == sequences_.end()) cannot_stream("no input feeds an RNN");
  std::vector<Shape> trial = shapes;
  std::vector<Shape> declared = shapes;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (!sequences_[i]) continue;
    trial[i][1] = kTrialLength;
    if (const Index length = graph_.inputs()->Get(i)->shape()->Get(1); length > 0) declared[i][1] = length;
  }
  std::optional<std::string> obstacle;
  try {
    obstacle = obstacle_to_streaming(graph_, make_plan(&model_, graph_, trial, true));
  } catch (const Error& error) {
    // If the caller's shapes fail at the graph's own length too, the fault is theirs, and this throws to say so.
    if (from_caller) make_plan(&model_, graph_, declared, true);
    cannot_stream("the graph takes sequences of one length only (", error.what(), ")");
  }
  if (obstacle) cannot_stream(*obstacle, ", so chunks would not give what the whole gives");
  streaming_checked_ = true;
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
  if (options_.streaming && !streaming_checked_) check_streaming(shapes, true);
  schedules_.push_front(make_schedule(model_, graph_, std::move(shapes), options_, longest_rows));
  schedules_.front().longest_rows.assign(longest_rows.begin(), longest_rows.end());
  if (schedules_.size() > kKeptSchedules) schedules_.pop_back();
  return schedules_.front();
}

}  // namespace weightmap::executor
