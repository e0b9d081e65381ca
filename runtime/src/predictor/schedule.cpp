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
Index examples_at_a_time(const Model& model, const schema::Graph& graph, const Plan& sample, std::size_t batch,
                         const PredictOptions& options) {
  constexpr std::size_t kMiB = 1 << 20;
  if (options.batch_size > 0) return static_cast<Index>(std::min(options.batch_size, batch));
  const bool recurrent = std::any_of(graph.operations()->begin(), graph.operations()->end(), [](const auto* operation) {
    return operation->kind_type() == schema::Kind::Recurrent;
  });
  const std::size_t budget = std::clamp(model.bytes().size() / 4, (recurrent ? 32 : 1) * kMiB, 64 * kMiB);
  std::size_t bytes = sample.scratch_bytes;
  for (const PlannedValue& input : sample.inputs) bytes += input.shape.count() * sizeof(float);
  const std::size_t each = divide_up(bytes, static_cast<std::size_t>(sample.inputs[0].shape[0]));
  const std::size_t most = std::max<std::size_t>(std::min(budget, options.max_scratch_bytes / 2) / each, 1);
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

class Scheduler {
 public:
  Scheduler(const Model& model, const schema::Graph& graph, std::vector<Shape> shapes, const PredictOptions& options,
            const Staging& staging, const Histories& histories)
      : model_(model),
        graph_(graph),
        shapes_(std::move(shapes)),
        options_(options),
        staging_(staging),
        histories_(histories) {}

  [[nodiscard]] Schedule schedule() const {
    if (has_no_examples(shapes_)) return empty();
    Plan whole;
    try {
      whole = make_plan(&model_, graph_, shapes_, options_.streaming, staging_, histories_);
    } catch (const Error&) {
      // A value of the whole batch may be too large even to plan, though that of a piece is not.
      const std::optional<Plan> sample = has_common_batch(shapes_) ? independent_sample() : std::nullopt;
      if (!sample) throw;
      return in_pieces(*sample, examples_for(*sample));
    }
    if (has_common_batch(shapes_)) {
      const Index examples = examples_for(whole);
      if (examples < batch() && may_be_cut(whole)) return in_pieces(whole, examples);
    }
    std::vector<Shape> output_shapes;
    for (const PlannedValue& output : whole.outputs) output_shapes.push_back(output.shape);
    return {.input_shapes = shapes_, .output_shapes = std::move(output_shapes), .piece = std::move(whole)};
  }

 private:
  static constexpr Index kSampleExamples = 2;

  [[nodiscard]] Index batch() const { return shapes_[0][0]; }
  [[nodiscard]] Index examples_for(const Plan& sample) const {
    return examples_at_a_time(model_, graph_, sample, batch(), options_);
  }
  [[nodiscard]] bool may_be_cut(const Plan& plan) const {
    return plan.state_count == 0 && examples_are_independent(graph_, plan);
  }

  [[nodiscard]] Plan plan_for(Index examples) const {
    std::vector<Shape> shapes = shapes_;
    for (Shape& shape : shapes) shape[0] = examples;
    return make_plan(&model_, graph_, shapes, options_.streaming, staging_, histories_);
  }

  [[nodiscard]] std::optional<Plan> independent_sample() const {
    try {
      Plan sample = plan_for(kSampleExamples);
      if (may_be_cut(sample)) return sample;
    } catch (const Error&) {
      // The caller has the error that names the user's own shapes.
    }
    return std::nullopt;
  }

  static std::vector<Shape> output_shapes_for(const Plan& plan, Index examples) {
    std::vector<Shape> shapes;
    for (const PlannedValue& output : plan.outputs) shapes.emplace_back(output.shape)[0] = examples;
    return shapes;
  }

  // Runs nothing, and gives empty results of the right shapes, as the empty partition of a data set needs.
  [[nodiscard]] Schedule empty() const {
    Plan sample = plan_for(kSampleExamples);
    if (!may_be_cut(sample)) {
      fail(ErrorCode::invalid_argument, printable(model_.path()),
           ": the batch is empty, and this model carries state or mixes its examples");
    }
    std::vector<Shape> output_shapes = output_shapes_for(sample, 0);
    return {
        .input_shapes = shapes_, .output_shapes = std::move(output_shapes), .piece = std::move(sample), .pieces = 0};
  }

  [[nodiscard]] Schedule in_pieces(const Plan& sample, Index examples) const {
    const auto checked_plan = [&](Index count) {
      Plan plan = plan_for(count);
      const std::vector<Shape> expected = output_shapes_for(sample, count);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        if (plan.outputs[i].shape == expected[i]) continue;
        fail(ErrorCode::unsupported, printable(model_.path()), ": the graph's outputs depend on the batch size");
      }
      return plan;
    };
    Schedule schedule{.input_shapes = shapes_,
                      .output_shapes = output_shapes_for(sample, batch()),
                      .piece = checked_plan(examples),
                      .pieces = batch() / examples};
    if (batch() % examples != 0) schedule.rest = checked_plan(batch() % examples);
    for (const Shape& shape : schedule.output_shapes) {
      constexpr std::uint64_t kMostOutputBytes = std::uint64_t{1} << 44;  // So that a sum of them cannot overflow.
      if (byte_size(shape, sizeof(float)).value_or(kMostOutputBytes) < kMostOutputBytes) continue;
      fail(ErrorCode::limit_exceeded, printable(model_.path()), ": an output of shape ", shape_text(shape),
           " is too large; predict fewer examples in one call");
    }
    return schedule;
  }

  const Model& model_;
  const schema::Graph& graph_;
  std::vector<Shape> shapes_;
  const PredictOptions& options_;
  Staging staging_;
  const Histories& histories_;
};

}  // namespace

Schedule make_schedule(const Model& model, const schema::Graph& graph, std::vector<Shape> input_shapes,
                       const PredictOptions& options, std::span<const Index> longest_rows, const Histories& histories) {
  const Staging staging{.longest_rows = longest_rows, .observer = options.observe ? &options.observe : nullptr};
  return Scheduler(model, graph, std::move(input_shapes), options, staging, histories).schedule();
}

}  // namespace weightmap::executor
