#include "runtime/src/predictor/schedule.h"

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/graph/graph.h"
#include "runtime/src/operations/independence.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

// Small pieces keep the activations cached; large ones use each weight more often once it is fetched. That matters
// most in a recurrence, which fetches its weights again at every step.
Index examples_at_a_time(const Model& model, const schema::Graph& graph, const Plan& whole,
                         const PredictOptions& options) {
  constexpr std::size_t kMiB = 1 << 20;
  const auto batch = static_cast<std::size_t>(whole.inputs[0].shape[0]);
  if (options.batch_size > 0) return static_cast<Index>(std::min(options.batch_size, batch));
  const bool recurrent = std::any_of(graph.operations()->begin(), graph.operations()->end(), [](const auto* operation) {
    return operation->kind_type() == schema::Kind::Recurrent;
  });
  const std::size_t budget = std::clamp(model.bytes().size() / 4, (recurrent ? 32 : 1) * kMiB, 64 * kMiB);
  std::size_t bytes = whole.scratch_bytes;
  for (const PlannedValue& input : whole.inputs) bytes += input.shape.count() * sizeof(float);
  const std::size_t most =
      std::max<std::size_t>(std::min(budget, options.max_scratch_bytes / 2) / divide_up(bytes, batch), 1);
  return static_cast<Index>(divide_up(batch, divide_up(batch, most)));
}

bool has_common_batch(const std::vector<Shape>& shapes) {
  return !shapes.empty() && std::all_of(shapes.begin(), shapes.end(), [&](const Shape& shape) {
    return shape.rank() > 0 && shape[0] > 1 && shape[0] == shapes[0][0];
  });
}

bool has_no_examples(const std::vector<Shape>& shapes) {
  return !shapes.empty() && std::all_of(shapes.begin(), shapes.end(),
                                        [](const Shape& shape) { return shape.rank() > 0 && shape[0] == 0; });
}

// Runs nothing, and gives empty results of the right shapes, as the empty partition of a data set needs.
Schedule empty_schedule(const Model& model, const schema::Graph& graph, std::vector<Shape> shapes, bool streaming,
                        const Staging& staging) {
  Schedule schedule{.input_shapes = shapes, .pieces = 0};
  for (Shape& shape : shapes) shape[0] = 2;
  schedule.piece = make_plan(&model, graph, shapes, streaming, staging);
  if (schedule.piece.state_count > 0 || !examples_are_independent(graph, schedule.piece)) {
    fail(ErrorCode::invalid_argument, printable(model.path()),
         ": the batch is empty, and this model carries state or mixes its examples");
  }
  for (const PlannedValue& output : schedule.piece.outputs) schedule.output_shapes.emplace_back(output.shape)[0] = 0;
  return schedule;
}

}  // namespace

Schedule make_schedule(const Model& model, const schema::Graph& graph, std::vector<Shape> input_shapes,
                       const PredictOptions& options, std::span<const Index> longest_rows) {
  const Staging staging{longest_rows};
  if (has_no_examples(input_shapes))
    return empty_schedule(model, graph, std::move(input_shapes), options.streaming, staging);
  Schedule schedule{.input_shapes = input_shapes,
                    .piece = make_plan(&model, graph, input_shapes, options.streaming, staging)};
  for (const PlannedValue& output : schedule.piece.outputs) schedule.output_shapes.push_back(output.shape);
  if (schedule.piece.state_count > 0 || !has_common_batch(input_shapes)) return schedule;

  const Index batch = input_shapes[0][0];
  const Index examples = examples_at_a_time(model, graph, schedule.piece, options);
  if (examples == batch || !examples_are_independent(graph, schedule.piece)) return schedule;
  const auto plan_for = [&](Index count) {
    for (Shape& shape : input_shapes) shape[0] = count;
    Plan plan = make_plan(&model, graph, input_shapes, options.streaming, staging);
    for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
      Shape expected = schedule.output_shapes[i];
      expected[0] = count;
      if (plan.outputs[i].shape != expected) {
        fail(ErrorCode::unsupported, printable(model.path()), ": the graph's outputs depend on the batch size");
      }
    }
    return plan;
  };
  schedule.piece = plan_for(examples);
  schedule.pieces = batch / examples;
  if (batch % examples != 0) schedule.rest = plan_for(batch % examples);
  return schedule;
}

}  // namespace weightmap::executor
