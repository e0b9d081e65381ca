#include "converter/src/frontends/keras/unsaved_input.h"

#include <limits>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::int64_t kMostInputAxes = 6;  // Those of a ConvLSTM3D.

/// The first layer that has weights or that reshapes, at any depth.
const keras::Layer* first_telling_layer(const keras::Architecture& architecture, keras::LayerId id) {
  const keras::Layer& layer = architecture.layers[id];
  if (keras::is_one_of(layer.class_name, {"Flatten", "Reshape"}) || (!layer.graph && !layer.weights.empty())) {
    return &layer;
  }
  std::vector<keras::LayerId> inner = layer.graph ? layer.graph->layers : std::vector<keras::LayerId>();
  for (const keras::Part& part : layer.parts) inner.push_back(part.layer);
  for (const keras::LayerId each : inner) {
    if (const keras::Layer* found = first_telling_layer(architecture, each)) return found;
  }
  return nullptr;
}

/// How many channels the layer's first weight is for, if it is for any.
std::optional<std::int64_t> channels_taken(const keras::Layer& layer, std::span<const SourceTensor> tensors) {
  const keras::Weight& weight = layer.weights.front();
  if (!weight.tensor || !keras::is_one_of(weight.role, "kernel depthwise_kernel gamma beta")) return std::nullopt;
  const Shape& shape = tensors[*weight.tensor].shape;
  if (shape.empty()) return std::nullopt;
  const bool is_last = shape.size() == 1 || layer.class_name.ends_with("Transpose");
  const std::int64_t length = is_last ? shape.back() : shape[shape.size() - 2];
  const json::Value& saved_groups = layer.options["groups"];
  const std::int64_t groups = !is_last && saved_groups.is_integer() ? saved_groups.as_integer() : 1;
  if (groups < 1 || length > std::numeric_limits<std::int32_t>::max() / groups) return std::nullopt;
  return length * groups;
}

}  // namespace

Lowered lower_with_inferred_input(const keras::Architecture& architecture, std::span<const SourceTensor> tensors,
                                  const std::function<Lowered(const keras::Architecture&)>& lower) {
  Lowered as_saved = lower(architecture);
  const std::optional<keras::Graph>& model = architecture.root().graph;
  if (as_saved.reasons.empty() || !model || !model->last_call_is_output || model->inputs.size() != 1) return as_saved;
  const keras::LayerId input = model->calls[model->inputs.front().tensor.call].layer;
  if (!architecture.layers[input].options["batch_shape"].is_null()) return as_saved;
  // What a Flatten or a Reshape gets can have any number of axes.
  const keras::Layer* first = first_telling_layer(architecture, 0);
  if (first == nullptr || first->weights.empty()) return as_saved;

  const std::optional<std::int64_t> channels = channels_taken(*first, tensors);
  keras::Architecture trial = architecture;
  for (std::int64_t rank = 2; rank <= kMostInputAxes; ++rank) {
    json::Array shape(rank);
    // Under `channels_first`, as many axes follow the channels as the kernel has before its last two.
    const bool come_first = first->options["data_format"] == "channels_first";
    const std::int64_t later_axes =
        come_first && channels ? std::ssize(tensors[*first->weights.front().tensor].shape) - 2 : 0;
    if (later_axes < 0 || later_axes > rank - 2) continue;
    for (const bool with_channels : {true, false}) {
      if (with_channels && !channels) continue;
      shape[rank - 1 - later_axes] = with_channels ? json::Value(*channels) : json::Value();
      trial.layers[input].options.set("batch_shape", shape);
      if (Lowered lowered = lower(trial); lowered.reasons.empty()) return lowered;
    }
  }
  return as_saved;
}

}  // namespace weightmap::converter::lowering
