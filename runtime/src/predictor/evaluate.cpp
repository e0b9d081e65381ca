#include "runtime/src/predictor/evaluate.h"

#include <weightmap/predictor.h>

#include <algorithm>

#include "runtime/src/operations/operations.h"
#include "runtime/src/planner/arena.h"
#include "runtime/src/system/cpus.h"

namespace weightmap::executor {

std::vector<Array> evaluate(std::span<const std::uint8_t> serialised, std::span<const ArrayView> inputs) {
  const schema::Graph& graph = graph::checked_graph(std::as_bytes(serialised), "folding constants", 0);
  if (kernels::supported_kernels().empty()) fail(ErrorCode::unsupported, "folding constants needs a CPU with SSE4.2");
  if (inputs.size() != graph.inputs()->size()) {
    fail(ErrorCode::invalid_argument, "expected ", graph.inputs()->size(), " inputs, found ", inputs.size());
  }
  std::vector<Shape> shapes;
  for (const ArrayView& input : inputs) shapes.emplace_back(input.shape());
  Plan plan = make_plan(nullptr, graph, shapes, false);
  if (plan.state_count > 0) fail(ErrorCode::invalid_argument, "a graph that keeps state has no constant result");
  const auto has_handles = [](const PlannedValue& value) { return value.handles != Handles::none; };
  if (std::ranges::any_of(plan.inputs, has_handles) || std::ranges::any_of(plan.outputs, has_handles)) {
    fail(ErrorCode::invalid_argument, "strings and longs cannot be folded");
  }
  if (plan.scratch_bytes > PredictOptions().max_scratch_bytes) {
    fail(ErrorCode::limit_exceeded, "folding constants would need ", plan.scratch_bytes, " bytes");
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype() != plan.inputs[i].dtype) {
      fail(ErrorCode::invalid_argument, "input ", i, ": expected ", plan.inputs[i].dtype, ", found ",
           inputs[i].dtype());
    }
    plan.address(plan.inputs[i].buffer) = const_cast<std::byte*>(inputs[i].bytes().data());
  }
  std::vector<std::byte> scratch(plan.scratch_bytes);
  plan.place_scratch(plan.buffers, scratch.data(), true);

  Arena arena;
  const StepContext context{*kernels::supported_kernels().back(), 1, plan.buffers, {}, arena};
  const sys::FlushSubnormals flush;
  for (const Step& step : plan.steps) step.run(context);

  std::vector<Array> outputs;
  for (const PlannedValue& output : plan.outputs) {
    const auto* first = context.data<const std::byte>(output.buffer);
    outputs.push_back({output.dtype,
                       {output.shape.begin(), output.shape.end()},
                       {first, first + output.shape.count() * dtype_size(output.dtype)}});
  }
  return outputs;
}

}  // namespace weightmap::executor
