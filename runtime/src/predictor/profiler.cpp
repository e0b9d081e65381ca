#include "runtime/src/predictor/profiler.h"

#include "runtime/src/graph/graph.h"

namespace weightmap::executor {

std::string_view Profiler::layer_of(const Step& step) const {
  return graph::text_of(graph_.operations()->Get(step.operation)->name());
}

OperationTime Profiler::new_row(const Step& step) const {
  return {std::string(layer_of(step)), step.label, {step.output_shape.begin(), step.output_shape.end()}};
}

void Profiler::start(const Plan& plan) {
  first_row_ = rows_.size();
  for (const Step& step : plan.steps) rows_.push_back(new_row(step));
}

// A smaller last piece may have other steps, so a step that is not in its usual place is looked up by its layer.
void Profiler::record(const Step& step, std::size_t position, double seconds) {
  const auto matches = [&](const OperationTime& row) { return row.layer == layer_of(step) && row.kind == step.label; };
  position += first_row_;
  auto row = position < rows_.size() && matches(rows_[position]) ? rows_.begin() + static_cast<std::ptrdiff_t>(position)
                                                                 : std::find_if(rows_.begin(), rows_.end(), matches);
  if (row == rows_.end()) row = rows_.insert(row, new_row(step));
  row->seconds += seconds;
  row->multiply_adds += step.multiply_adds;
}

}  // namespace weightmap::executor
