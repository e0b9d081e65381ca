// Running a plan on the caller's arrays: a whole batch, or its pieces one after another or side by side.
#pragma once

#include <vector>

#include "runtime/src/planner/stop_check.h"
#include "runtime/src/predictor/output_memory.h"
#include "runtime/src/predictor/profiler.h"

namespace weightmap::executor {

/// Lasts for one run. Its messages leave the file's name to the caller.
struct PieceRunner {
  const schema::Graph& graph;
  std::span<const ArrayView> inputs;
  std::span<CarriedState> states;
  Arena& arena;
  StopCheck& stop;
  Profiler* profiler;  ///< May be null.
  const decltype(RunOptions::progress)& progress;

  /// The scratch memory for the inputs that a plan cannot read where they are.
  [[nodiscard]] std::size_t converted_bytes(const Plan& plan) const;
  /// What one lane needs for any piece. A lane is a thread that computes pieces of its own.
  [[nodiscard]] std::size_t lane_bytes(const Schedule& schedule) const;
  /// 1 if the threads had better share each step.
  [[nodiscard]] Index lanes_for(const Schedule& schedule, unsigned threads, std::size_t max_scratch_bytes) const;

  /// Runs a plan that measures rows, in `converted_bytes` plus its `scratch_bytes`.
  void run_stage(Plan& stage, std::byte* scratch) const;
  /// `scratch` has `lane_bytes` for each of the `lanes`.
  void run(Schedule& schedule, unsigned threads, Index lanes, std::byte* scratch, OutputMemory& results) const;
};

}  // namespace weightmap::executor
