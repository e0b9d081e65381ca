// Finds the lengths that depend on the inputs' text, so that the plan of the rest is static.
//
// For each operation that pads to the longest row, a stage computes its rows for the whole batch. They stay in the
// arena, where each piece of the batch then finds its own.
#pragma once

#include <weightmap/array.h>
#include <weightmap/model.h>

#include <functional>
#include <optional>
#include <vector>

#include "runtime/src/planner/arena.h"
#include "runtime/src/planner/plan.h"
#include "schema/graph_generated.h"

namespace weightmap::executor {

class RowMeasurer {
 public:
  /// Both must outlive it.
  RowMeasurer(const Model& model, const schema::Graph& graph);

  /// Gives `Staging::longest_rows`, valid until the next call. `run` runs a plan on the inputs, with that arena.
  std::span<const Index> measure(std::span<const ArrayView> inputs, Arena& arena,
                                 const std::function<void(Plan&)>& run);

 private:
  struct Stage {
    std::uint32_t operation = 0;
    std::optional<Plan> plan{};         ///< That of the last run.
    std::vector<Index> earlier_rows{};  ///< What it was planned for.
  };

  Plan& plan_for(Stage& stage, std::span<const ArrayView> inputs);
  [[noreturn]] void fail_at(const Stage& stage, ErrorCode code, std::string_view problem) const;

  const Model& model_;
  const schema::Graph& graph_;
  std::vector<Stage> stages_;
  std::vector<Index> longest_rows_;
};

}  // namespace weightmap::executor
