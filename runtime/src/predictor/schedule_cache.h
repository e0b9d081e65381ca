// A predictor's schedules, by the shapes of the inputs.
#pragma once

#include <list>
#include <optional>

#include "runtime/src/predictor/carried_states.h"
#include "runtime/src/predictor/schedule.h"
#include "runtime/src/predictor/stream.h"

namespace weightmap::executor {

class ScheduleCache {
 public:
  /// All three must outlive the cache. Throws if the options ask for streaming, and the graph is seen not to allow it.
  ScheduleCache(const Model& model, const schema::Graph& graph, const PredictOptions& options);

  /// Whether an input is fed in chunks, so that its axis 1 may have any length.
  [[nodiscard]] bool is_streamed(std::size_t input) const { return stream_ && stream_->may_be_sequence(input); }
  /// Plans a run if its shapes are new. The inputs must have passed `check_input`. Valid until the next call.
  Schedule& schedule_for(std::span<const ArrayView> inputs, std::span<const Index> longest_rows);
  /// Makes the states ready for a run of that schedule on these inputs.
  void prepare_states(const Schedule& schedule, std::span<const ArrayView> inputs, CarriedStates& states) const;
  /// An estimate.
  [[nodiscard]] std::size_t memory_bytes() const noexcept;

 private:
  const Model& model_;
  const schema::Graph& graph_;
  const PredictOptions& options_;
  std::optional<Stream> stream_;
  std::list<Schedule> schedules_;  // Most recently used first.
};

}  // namespace weightmap::executor
