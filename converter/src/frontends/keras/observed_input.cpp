#include "converter/src/frontends/keras/observed_input.h"

#include <limits>

#include "converter/src/frontends/keras/model_inputs.h"

namespace weightmap::converter::lowering {

Lowered lower_with_free_axes(const keras::Architecture& architecture,
                             const std::function<Lowered(const keras::Architecture&)>& lower) {
  Lowered as_saved = lower(architecture);
  const std::optional<keras::Graph>& model = architecture.root().graph;
  if (!as_saved.reasons.empty() || !model || !model->input_shape_was_observed) return as_saved;
  if (needs_declared_batch(architecture)) return as_saved;  // Then it is stateful, and its author gave the shape.

  const keras::LayerId input = model->calls[model->inputs.front().tensor.call].layer;
  if (architecture.layers[input].options["batch_shape"].is_null()) return as_saved;
  const json::Array saved = architecture.layers[input].options["batch_shape"].as_array();
  keras::Architecture trial = architecture;
  const auto lower_for = [&](const json::Array& shape) {
    trial.layers[input].options.set("batch_shape", shape);
    return lower(trial);
  };
  // With an unknown length a Flatten and a Dense would still lower, and fail only when they run. Another number shows
  // at once whether a weight or an option fixes the axis. It is a large multiple, so that strides neither hide the
  // change nor leave a remainder.
  constexpr std::int64_t kFactor = 64;
  json::Array freed = saved;
  for (std::size_t axis = 1; axis < saved.size(); ++axis) {
    if (saved[axis].is_null() || saved[axis].as_integer() > std::numeric_limits<std::int32_t>::max() / kFactor)
      continue;
    json::Array longer = saved;
    longer[axis] = saved[axis].as_integer() * kFactor;
    if (lower_for(longer).reasons.empty()) freed[axis] = json::Value();
  }
  if (freed == saved) return as_saved;
  Lowered general = lower_for(freed);
  return general.reasons.empty() ? std::move(general) : std::move(as_saved);
}

}  // namespace weightmap::converter::lowering
