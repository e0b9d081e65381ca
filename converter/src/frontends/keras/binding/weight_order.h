// The orders in which Keras lists the weights of a layer and of all that it holds.
#pragma once

#include <cstddef>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"

namespace weightmap::converter::keras {

struct Slot {
  LayerId layer = 0;
  std::size_t weight = 0;  ///< Position in `Layer::weights`.
};

/// The layers directly inside `layer`: its parts, or those of its graph, unless it lists their weights as its own.
std::vector<LayerId> children_of(const Layer& layer);

/// `id` and everything inside it, each layer before its children.
std::vector<LayerId> subtree_of(const Architecture& architecture, LayerId id);

/// Whether the config tells all the weights of `id` and of everything inside it.
bool all_weights_known(const Architecture& architecture, LayerId id);

/// Whether a nested model lists its weights layer by layer, rather than the trainable ones first.
bool models_keep_layer_order(const Release& release);

/// As `layer.weights`, and for the model as `get_weights()`. A layer shared across models appears once for each copy.
std::vector<Slot> weights_order(const Architecture& architecture, LayerId id);

enum class Freezing { as_configured, nothing_frozen };

/// As `layer.trainable_weights + layer.non_trainable_weights`, the order of a legacy HDF5 group.
std::vector<Slot> trainable_first_order(const Architecture& architecture, LayerId id, Freezing freezing);

}  // namespace weightmap::converter::keras
