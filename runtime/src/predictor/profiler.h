// The time that each step of the last run took.
#pragma once

#include <weightmap/predictor.h>

#include <vector>

#include "runtime/src/planner/plan.h"
#include "schema/graph_generated.h"

namespace weightmap::executor {

class Profiler {
 public:
  explicit Profiler(const schema::Graph& graph) : graph_(graph) {}

  void clear() { rows_.clear(); }
  /// Adds a row for each step. A run has several plans if it measures rows first.
  void start(const Plan& plan);
  /// Adds to the row of a step, which has that `position` in its own plan.
  void record(const Step& step, std::size_t position, double seconds);

  [[nodiscard]] const std::vector<OperationTime>& rows() const { return rows_; }

 private:
  [[nodiscard]] std::string_view layer_of(const Step& step) const;
  [[nodiscard]] OperationTime new_row(const Step& step) const;

  const schema::Graph& graph_;
  std::vector<OperationTime> rows_;
  std::size_t first_row_ = 0;  // Of the current plan.
};

}  // namespace weightmap::executor
