// A predictor's schedules, by the shapes of the inputs.
#pragma once

#include <list>

#include "runtime/src/predictor/schedule.h"

namespace weightmap::executor {

class ScheduleCache {
 public:
  /// All three must outlive the cache. Throws if the options ask for streaming, and the graph is seen not to allow it.
  ScheduleCache(const Model& model, const schema::Graph& graph, const PredictOptions& options);

  /// Whether an input is fed in chunks, so that its axis 1 may have any length.
  [[nodiscard]] bool is_streamed(std::size_t input) const { return options_.streaming && sequences_[input]; }
  /// Plans a run if its shapes are new. The inputs must have passed `check_input`. Valid until the next call.
  Schedule& schedule_for(std::span<const ArrayView> inputs, std::span<const Index> longest_rows);

 private:
  void check_streaming(const std::vector<Shape>& shapes, bool from_caller);

  const Model& model_;
  const schema::Graph& graph_;
  const PredictOptions& options_;
  std::vector<bool> sequences_;
  bool streaming_checked_ = false;
  std::list<Schedule> schedules_;  // Most recently used first.
};

}  // namespace weightmap::executor
