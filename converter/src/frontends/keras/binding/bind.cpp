#include "converter/src/frontends/keras/binding/bind.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "converter/src/frontends/keras/binding/bind_layer_groups.h"
#include "converter/src/frontends/keras/binding/bind_object_graph.h"
#include "converter/src/frontends/keras/binding/bind_variable_groups.h"
#include "converter/src/frontends/keras/binding/layer_weights.h"
#include "converter/src/frontends/keras/binding/misfit.h"
#include "converter/src/frontends/keras/binding/names.h"
#include "converter/src/frontends/keras/binding/shared_copies.h"
#include "converter/src/frontends/keras/binding/variable_names.h"
#include "converter/src/frontends/keras/binding/weight_order.h"
#include "converter/src/frontends/keras/config/normalise.h"
#include "converter/src/frontends/keras/config/release.h"

namespace weightmap::converter::keras {
namespace {

using Order = std::vector<std::size_t>;

/// For sources that are a flat list of tensors, such as a TF1 checkpoint of a Keras model or our own export.
void bind_by_name(const Source& source, Architecture& architecture) {
  std::unordered_map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < source.tensors.size(); ++i) by_name[weight_path("", source.tensors[i].name)] = i;
  for (std::size_t i = 0; i < source.tensors.size(); ++i) by_name[source.tensors[i].name] = i;
  const std::vector<std::string> prefixes = name_prefixes(architecture);
  for (const Slot slot : weights_order(architecture, 0)) {
    Layer& layer = architecture.layers[slot.layer];
    Weight& weight = layer.weights[slot.weight];
    const auto found = by_name.find(prefixes[slot.layer] + weight.name);
    if (found == by_name.end()) fail(ErrorCode::unsupported, missing_text(layer, weight));
    weight.tensor = found->second;
  }
}

void bind_weights(Source& source, Architecture& architecture, bool own_config) {
  if (const auto* layers = std::get_if<LayerGroups>(&source.structure)) {
    bind_layer_groups(source, *layers, architecture, own_config);
  } else if (const auto* variables = std::get_if<VariableGroups>(&source.structure)) {
    bind_variable_groups(source, *variables, architecture, own_config);
  } else if (const auto* objects = std::get_if<ObjectGraph>(&source.structure)) {
    bind_object_graph(source, *objects, architecture);
  } else {
    bind_by_name(source, architecture);
  }
  for (const Slot slot : weights_order(architecture, 0)) {
    const Layer& layer = architecture.layers[slot.layer];
    const Weight& weight = layer.weights[slot.weight];
    if (!weight.tensor) fail_missing(layer, weight);
    const SourceTensor& tensor = source.tensors[*weight.tensor];
    if (!fits(layer, weight, tensor.shape)) throw Contradiction(misfit_text(layer, weight, tensor));
  }
}

/// A tensor that several layers share is named after the first.
Order name_bound_tensors(Source& source, const Architecture& architecture, const std::vector<std::string>& prefixes) {
  Order order;
  std::vector<bool> named(source.tensors.size());
  for (const Slot slot : weights_order(architecture, 0)) {
    const Weight& weight = architecture.layers[slot.layer].weights[slot.weight];
    const std::size_t position = weight.tensor.value_or(0);
    if (named[position]) continue;
    named[position] = true;
    source.tensors[position].name = prefixes[slot.layer] + weight.name;
    source.tensors[position].role = Role::weight;
    order.push_back(position);
  }
  const auto* groups = std::get_if<LayerGroups>(&source.structure);
  return groups != nullptr && !models_keep_layer_order(architecture.writer) ? stored_order(*groups) : order;
}

Order name_without_config(Source& source) {
  if (const auto* layers = std::get_if<LayerGroups>(&source.structure)) return name_layer_groups(source, *layers);
  if (const auto* groups = std::get_if<VariableGroups>(&source.structure)) return name_variable_groups(source, *groups);
  if (const auto* objects = std::get_if<ObjectGraph>(&source.structure)) return name_object_graph(source, *objects);
  return {};
}

/// Sorts by role, then by `order`, with what it leaves out behind. Returns each tensor's new position.
Order reorder(std::vector<SourceTensor>& tensors, const Order& order) {
  Order ranks(tensors.size(), order.size());
  for (std::size_t i = order.size(); i-- > 0;) ranks[order[i]] = i;
  const auto key = [&](std::size_t i) {
    const Role role = tensors[i].role;
    return std::tuple(role == Role::training, role == Role::state, role == Role::constant, ranks[i], i);
  };
  Order sorted(tensors.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {}, key);

  Order positions(tensors.size());
  std::vector<SourceTensor> moved;
  moved.reserve(tensors.size());
  for (const std::size_t i : sorted) {
    positions[i] = moved.size();
    moved.push_back(std::move(tensors[i]));
  }
  tensors = std::move(moved);
  return positions;
}

/// A weight's name never depends on whether training state is kept.
void settle_collisions(std::vector<SourceTensor>& tensors) {
  struct Uses {
    std::size_t by_weights = 0;
    std::size_t by_all = 0;
  };
  std::unordered_map<std::string, Uses> uses;
  for (const SourceTensor& tensor : tensors) {
    Uses& entry = uses[tensor.name];
    entry.by_weights += tensor.role == Role::weight ? 1 : 0;
    ++entry.by_all;
  }
  for (SourceTensor& tensor : tensors) {
    const Uses& entry = uses[tensor.name];
    if ((tensor.role == Role::weight ? entry.by_weights : entry.by_all) > 1) tensor.name = tensor.source_name;
  }
}

std::string custom_layers_of(const Architecture& architecture) {
  std::string list;
  for (const Layer& layer : architecture.layers) {
    if (layer.kind == Layer::Kind::custom) list += concat("; ", label(layer), " is a custom layer");
  }
  return list;
}

/// The writer of the weights decides their layout, and is the best guess where a config states no version.
void learn_from_weights(const Source& source, Writer& writer) {
  if (!source.backend.empty()) writer.backend = source.backend;
  const Writer of_weights = writer_of_version(source.keras_version);
  if (writer.keras.major == 0 && of_weights.generation == writer.generation) writer.keras = of_weights.keras;
}

Binding read_architecture(const Source& source) {
  if (!source.config) return {std::nullopt, "the source has no Keras config"};
  try {
    Architecture architecture = normalise(*source.config);
    if (!architecture.root().graph) {
      return {std::nullopt, concat("the model is of the custom class ", quote(architecture.root().saved_class_name),
                                   ", whose calls are Python code")};
    }
    learn_from_weights(source, architecture.writer);
    return {std::move(architecture), ""};
  } catch (const Error& error) {
    return {std::nullopt, concat("the Keras config cannot be read: ", error.what())};
  }
}

bool has_weights(const Source& source) {
  return std::ranges::any_of(source.tensors, [](const SourceTensor& tensor) { return tensor.role == Role::weight; });
}

}  // namespace

Binding bind(Source& source, const std::optional<KerasConfig>& given) {
  if (given) source.config = given;
  if (const auto* variables = std::get_if<VariableGroups>(&source.structure)) mark_variable_state(source, *variables);

  Binding binding = read_architecture(source);
  std::vector<std::string> prefixes;
  if (binding.architecture) {
    Architecture& architecture = *binding.architecture;
    try {
      bind_weights(source, architecture, !given);
      prefixes = name_prefixes(architecture);
    } catch (const Error& error) {
      const std::string custom = custom_layers_of(architecture);
      // A model that was saved before it was built has a config and no weights.
      const bool certain =
          dynamic_cast<const Contradiction*>(&error) != nullptr && custom.empty() && has_weights(source);
      if (given || certain) {
        fail(given ? ErrorCode::invalid_argument : ErrorCode::damaged, printable(source.path.string()),
             ": the weights do not fit the architecture: ", error.what());
      }
      binding = {std::nullopt, concat("the weights could not be matched to the config: ", error.what(), custom)};
    }
  }
  if (binding.architecture && std::holds_alternative<LayerGroups>(source.structure)) {
    merge_shared_copies(source, *binding.architecture);
  }

  const Order order =
      binding.architecture ? name_bound_tensors(source, *binding.architecture, prefixes) : name_without_config(source);
  const Order positions = reorder(source.tensors, order);
  source.structure = std::monostate();
  settle_collisions(source.tensors);
  if (binding.architecture) {
    for (Layer& layer : binding.architecture->layers) {
      for (Weight& weight : layer.weights) {
        if (weight.tensor) weight.tensor = positions[*weight.tensor];
      }
    }
  }
  return binding;
}

}  // namespace weightmap::converter::keras
