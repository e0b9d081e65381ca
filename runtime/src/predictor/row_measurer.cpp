#include "runtime/src/predictor/row_measurer.h"

#include "runtime/src/operations/operations.h"

namespace weightmap::executor {

RowMeasurer::RowMeasurer(const Model& model, const schema::Graph& graph) : model_(model), graph_(graph) {
  for (std::uint32_t position = 0; position < graph.operations()->size(); ++position) {
    if (schema::measures_rows(*graph.operations()->Get(position))) stages_.push_back({position});
  }
  // Each stage plans all that comes before it.
  if (stages_.size() > schema::kMaxMeasuredLengths) {
    fail(ErrorCode::limit_exceeded, printable(model.path()), ": the graph pads ", stages_.size(),
         " texts to their longest; the limit is ", schema::kMaxMeasuredLengths);
  }
}

void RowMeasurer::fail_at(const Stage& stage, ErrorCode code, std::string_view problem) const {
  fail(code, printable(model_.path()), ": ", graph::describe_failing(graph_, stage.operation), ": ", problem);
}

Plan& RowMeasurer::plan_for(Stage& stage, std::span<const ArrayView> inputs) {
  const auto fits = [](const ArrayView& array, const PlannedValue& input) {
    return Shape(array.shape()) == input.shape;
  };
  if (stage.plan && stage.earlier_rows == longest_rows_ &&
      std::equal(inputs.begin(), inputs.end(), stage.plan->inputs.begin(), stage.plan->inputs.end(), fits)) {
    return *stage.plan;
  }
  std::vector<Shape> shapes;
  for (const ArrayView& input : inputs) shapes.emplace_back(input.shape());
  Plan plan = make_plan(&model_, graph_, shapes, false, {longest_rows_, stage.operation});
  for (const Step& step : plan.steps) {
    if (schema::keeps_state(*graph_.operations()->Get(step.operation))) {
      fail_at(stage, ErrorCode::unsupported, "its length depends on the state of the model");
    }
  }
  stage.earlier_rows = longest_rows_;
  return stage.plan.emplace(std::move(plan));
}

std::span<const Index> RowMeasurer::measure(std::span<const ArrayView> inputs, Arena& arena,
                                            const std::function<void(Plan&)>& run) {
  if (std::ranges::any_of(inputs, [](const ArrayView& input) { return input.bytes().empty(); })) {
    longest_rows_.assign(stages_.size(), 1);  // Nothing will run.
    return longest_rows_;
  }
  longest_rows_.clear();
  for (Stage& stage : stages_) {
    Plan& plan = plan_for(stage, inputs);
    run(plan);
    const PlannedValue& output = plan.outputs.front();
    const std::span rows(static_cast<const Handle*>(plan.address(output.buffer)), output.shape.count());
    Index longest = 0;
    for (const Handle row : rows) longest = std::max(longest, arena[row].number);
    if (longest == 0) {
      fail_at(stage, ErrorCode::invalid_argument,
              "no text of this batch has a token, so the result would be empty; add one that has, or give the layer "
              "a fixed length");
    }
    try {
      arena.keep_measured(rows);
    } catch (const Error& error) {
      fail_at(stage, error.code(), error.what());
    }
    longest_rows_.push_back(longest);
  }
  return longest_rows_;
}

}  // namespace weightmap::executor
