// How inputs of given shapes are run: whole, or a few examples at a time.
#pragma once

#include <weightmap/predictor.h>

#include <optional>

#include "runtime/src/planner/plan.h"
#include "schema/graph_generated.h"

namespace weightmap::executor {

struct Schedule {
  std::vector<Shape> input_shapes;
  std::vector<Index> longest_rows{};  ///< As in `Staging`.
  std::vector<Shape> output_shapes;
  Plan piece;
  Index pieces = 1;                   ///< How often `piece` runs.
  std::optional<Plan> rest{};         ///< For the examples that are left after that.
  std::vector<void*> lane_buffers{};  ///< Copies of the piece's buffers, for threads that each run pieces of their own.
};

Schedule make_schedule(const Model& model, const schema::Graph& graph, std::vector<Shape> input_shapes,
                       const PredictOptions& options, std::span<const Index> longest_rows, const Histories& histories);

}  // namespace weightmap::executor
