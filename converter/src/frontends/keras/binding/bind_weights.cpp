#include "converter/src/frontends/keras/binding/bind_weights.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "converter/src/frontends/keras/binding/bind_layer_groups.h"
#include "converter/src/frontends/keras/binding/bind_object_graph.h"
#include "converter/src/frontends/keras/binding/bind_variable_groups.h"
#include "converter/src/frontends/keras/binding/misfit.h"
#include "converter/src/frontends/keras/binding/names.h"
#include "converter/src/frontends/keras/binding/weight_order.h"
#include "converter/src/frontends/keras/config/python_values.h"

namespace weightmap::converter::keras {
namespace {

/// A layer with LoRA trains two factors in place of its first weight. `.keras` and `.weights.h5` hold only the sum.
void add_lora_factors(Layer& layer) {
  layer.weights.front().trainable = false;
  for (const char factor : {'a', 'b'}) {
    const std::string role = concat("lora_", layer.weights.front().role, '_', factor);
    Weight& weight = layer.weights.emplace_back();
    weight.role = weight.name = role;
  }
}

/// Keras 3.0 leaves `lora_rank` out of the config, so there only the names in `groups` show the factors.
void add_all_lora_factors(Architecture& architecture, const LayerGroups& groups = {}) {
  std::unordered_set<std::string_view> with_factors;
  for (const LayerGroups::Group& group : groups.groups) {
    const auto is_factor = [](const LayerGroups::Weight& weight) {
      return weight.name == "lora_kernel_a" || weight.name == "lora_embeddings_a";
    };
    if (std::ranges::any_of(group.weights, is_factor)) with_factors.insert(group.layer);
  }
  for (const Layer& wrapper : architecture.layers) {
    if (wrapper.parts.size() != 1 || !with_factors.contains(wrapper.name)) continue;
    with_factors.insert(architecture.layers[wrapper.parts.front().layer].name);
  }
  for (Layer& layer : architecture.layers) {
    if (layer.weights.empty()) continue;
    if (is_truthy(layer.options["lora_rank"]) || with_factors.contains(layer.name)) add_lora_factors(layer);
  }
}

/// For sources that are a flat list of tensors, such as a TF1 checkpoint of a Keras model or our own export.
void bind_by_name(const Source& source, Architecture& architecture) {
  std::unordered_map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < source.tensors.size(); ++i) by_name[weight_path("", source.tensors[i].name)] = i;
  for (std::size_t i = 0; i < source.tensors.size(); ++i) by_name[source.tensors[i].name] = i;
  const std::vector<std::string> prefixes = name_prefixes(architecture);
  for (LayerId id = 0; id < prefixes.size(); ++id) {
    Layer& layer = architecture.layers[id];
    if (layer.weights.empty()) continue;
    if (by_name.contains(concat(prefixes[id], "lora_", layer.weights.front().role, "_a"))) add_lora_factors(layer);
  }
  for (const Slot slot : weights_order(architecture, 0)) {
    Layer& layer = architecture.layers[slot.layer];
    Weight& weight = layer.weights[slot.weight];
    const auto found = by_name.find(prefixes[slot.layer] + weight.name);
    if (found == by_name.end()) fail(ErrorCode::unsupported, missing_text(layer, weight));
    weight.tensor = found->second;
  }
}

}  // namespace

void bind_weights(Source& source, Architecture& architecture, bool own_config) {
  if (const auto* layers = std::get_if<LayerGroups>(&source.structure)) {
    add_all_lora_factors(architecture, *layers);
    bind_layer_groups(source, *layers, architecture, own_config);
  } else if (const auto* variables = std::get_if<VariableGroups>(&source.structure)) {
    bind_variable_groups(source, *variables, architecture, own_config);
  } else if (const auto* objects = std::get_if<ObjectGraph>(&source.structure)) {
    add_all_lora_factors(architecture);
    bind_object_graph(source, *objects, architecture);
  } else {
    bind_by_name(source, architecture);
  }
  for (const Slot slot : weights_order(architecture, 0)) {
    const Layer& layer = architecture.layers[slot.layer];
    const Weight& weight = layer.weights[slot.weight];
    if (!weight.tensor) fail_missing(layer, weight);
    const SourceTensor& tensor = source.tensors[*weight.tensor];
    if (!weight.accepts(tensor.shape)) throw Contradiction(misfit_text(layer, weight, tensor));
  }
  check_name_lengths(architecture);
}

void mark_bound_weights(Source& source, const Architecture& architecture) {
  for (const Slot slot : weights_order(architecture, 0)) {
    source.tensors[architecture.layers[slot.layer].weights[slot.weight].tensor.value_or(0)].role = Role::weight;
  }
}

}  // namespace weightmap::converter::keras
