// Tensor names of the form `layer/weight`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"

namespace weightmap::converter::keras {

/// The path of a variable below its layer: "kernel" for "model/lstm_3/lstm_cell/kernel:0" in layer "lstm", and for
/// Keras 1's "lstm_W". A variable that does not mention the layer keeps its scopes.
std::string weight_path(std::string_view layer, std::string_view variable_name);

/// `weight_path` of each variable, or their whole names where two paths would be equal.
std::vector<std::string> weight_paths(std::string_view layer, const std::vector<std::string_view>& variable_names);

/// For each layer, what precedes its weights' names: "encoder/bn/", or "" for the model itself.
std::vector<std::string> name_prefixes(const Architecture& architecture);

/// Throws if the names of nested layers add up to more than a container can hold.
inline void check_name_lengths(const Architecture& architecture) { name_prefixes(architecture); }

}  // namespace weightmap::converter::keras
