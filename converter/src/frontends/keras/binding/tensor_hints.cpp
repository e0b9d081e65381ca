#include "converter/src/frontends/keras/binding/tensor_hints.h"

#include "converter/src/frontends/keras/binding/bind_object_graph.h"
#include "converter/src/frontends/keras/binding/layer_group_names.h"
#include "converter/src/frontends/keras/binding/names.h"
#include "converter/src/frontends/keras/binding/variable_names.h"
#include "converter/src/frontends/keras/binding/weight_order.h"

namespace weightmap::converter::keras {

TensorHints hints_from_architecture(const Source& source, const Architecture& architecture) {
  const std::vector<std::string> prefixes = name_prefixes(architecture);
  TensorHints hints;
  for (const Slot slot : weights_order(architecture, 0)) {
    const Weight& weight = architecture.layers[slot.layer].weights[slot.weight];
    const std::size_t position = weight.tensor.value_or(0);
    if (hints.names.emplace(position, prefixes[slot.layer] + weight.name).second) hints.order.push_back(position);
  }
  const auto* groups = std::get_if<LayerGroups>(&source.structure);
  if (groups != nullptr && !models_keep_layer_order(architecture.release)) hints.order = stored_order(*groups);
  return hints;
}

TensorHints hints_from_structure(const Source& source) {
  if (const auto* layers = std::get_if<LayerGroups>(&source.structure)) return name_layer_groups(source, *layers);
  if (const auto* groups = std::get_if<VariableGroups>(&source.structure)) return name_variable_groups(source, *groups);
  if (const auto* objects = std::get_if<ObjectGraph>(&source.structure)) return name_object_graph(source, *objects);
  return {};
}

}  // namespace weightmap::converter::keras
