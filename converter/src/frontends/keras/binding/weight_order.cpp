#include "converter/src/frontends/keras/binding/weight_order.h"

#include <algorithm>

namespace weightmap::converter::keras {
namespace {

struct Split {
  std::vector<Slot> trainable;
  std::vector<Slot> fixed;
};

void append(std::vector<Slot>& slots, const std::vector<Slot>& more) {
  slots.insert(slots.end(), more.begin(), more.end());
}

std::vector<Slot> joined(Split split) {
  append(split.trainable, split.fixed);
  return std::move(split.trainable);
}

Split own_weights(const Architecture& architecture, LayerId id) {
  Split split;
  const std::vector<Weight>& weights = architecture.layers[id].weights;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    (weights[i].trainable ? split.trainable : split.fixed).push_back({id, i});
  }
  return split;
}

/// Before Keras 3 a frozen layer reorders what it holds; since then, each variable carries its own flag.
Split split_weights(const Architecture& architecture, LayerId id, Freezing freezing) {
  const Layer& layer = architecture.layers[id];
  const bool keras3 = architecture.release.generation == Generation::keras3;
  const bool frozen = freezing == Freezing::as_configured && !layer.trainable;
  const bool own_last = layer.graph && !keras3;
  Split own = own_weights(architecture, id);
  if (frozen && keras3) own = {{}, joined(std::move(own))};

  Split split = own_last ? Split() : own;
  for (const LayerId child : children_of(layer)) {
    const Split inner = split_weights(architecture, child, freezing);
    append(split.trainable, inner.trainable);
    append(split.fixed, inner.fixed);
  }
  if (own_last) {
    append(split.trainable, own.trainable);
    append(split.fixed, own.fixed);
  }
  return frozen && !keras3 ? Split{{}, joined(std::move(split))} : split;
}

void collect_weights(const Architecture& architecture, LayerId id, std::vector<Slot>& slots) {
  const Layer& layer = architecture.layers[id];
  const Release& release = architecture.release;
  const bool keras3 = release.generation == Generation::keras3;
  const bool in_tensorflow = release.generation == Generation::tf_keras;
  const bool keeps_layer_order =
      keras3 || id == 0 || (layer.graph ? models_keep_layer_order(release) : in_tensorflow && !layer.trainable);
  if (!keeps_layer_order) return append(slots, joined(split_weights(architecture, id, Freezing::as_configured)));
  const bool own_last = layer.graph && !keras3;
  if (!own_last) append(slots, joined(own_weights(architecture, id)));
  for (const LayerId child : children_of(layer)) collect_weights(architecture, child, slots);
  if (own_last) append(slots, joined(own_weights(architecture, id)));
}

}  // namespace

std::vector<LayerId> children_of(const Layer& layer) {
  if (layer.graph) return layer.weights_known ? layer.graph->layers : std::vector<LayerId>();
  std::vector<LayerId> children;
  children.reserve(layer.parts.size());
  for (const Part& part : layer.parts) children.push_back(part.layer);
  return children;
}

std::vector<LayerId> subtree_of(const Architecture& architecture, LayerId id) {
  std::vector<LayerId> layers;
  for (std::vector<LayerId> stack{id}; !stack.empty();) {
    layers.push_back(stack.back());
    stack.pop_back();
    const std::vector<LayerId> children = children_of(architecture.layers[layers.back()]);
    stack.insert(stack.end(), children.rbegin(), children.rend());
  }
  return layers;
}

bool all_weights_known(const Architecture& architecture, LayerId id) {
  return std::ranges::all_of(subtree_of(architecture, id),
                             [&](LayerId inner) { return architecture.layers[inner].weights_known; });
}

bool models_keep_layer_order(const Release& release) {
  return release.generation >= Generation::tf_keras || release.version >= Version{2, 3, 0};
}

std::vector<Slot> weights_order(const Architecture& architecture, LayerId id) {
  std::vector<Slot> slots;
  collect_weights(architecture, id, slots);
  return slots;
}

std::vector<Slot> trainable_first_order(const Architecture& architecture, LayerId id, Freezing freezing) {
  if (freezing == Freezing::as_configured && !architecture.layers[id].trainable &&
      architecture.release.generation == Generation::keras3) {
    return weights_order(architecture, id);
  }
  return joined(split_weights(architecture, id, freezing));
}

}  // namespace weightmap::converter::keras
