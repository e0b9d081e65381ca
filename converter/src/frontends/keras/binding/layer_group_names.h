// What the groups of legacy HDF5 tell without a config.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/source/arrangement.h"

namespace weightmap::converter::keras {

/// `weight_paths` of the variables in one group.
std::vector<std::string> paths_of(std::string_view layer, const std::vector<LayerGroups::Weight>& stored);

/// The tensors as the file lists them. Before Keras 2.3 that is the order of `get_weights()`, whatever was frozen.
std::vector<std::size_t> stored_order(const LayerGroups& structure);

/// Without a config: the names, and the order of `get_weights()`, as far as the file shows it.
TensorHints name_layer_groups(const Source& source, const LayerGroups& structure);

}  // namespace weightmap::converter::keras
