// What the paths of `.keras` and `.weights.h5` tell without a config.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/source/arrangement.h"

namespace weightmap::converter::keras {

/// The name under which Keras stores an instance of the class in a list: "conv2d_transpose", "re_lu".
std::string stored_class_name(std::string_view class_name);

/// Gives optimizers, metrics and random seeds their roles, also inside nested models.
void mark_variable_state(Source& source, const VariableGroups& structure);

/// The names of a group's variables, by the class in its path and their ranks; else their numbers.
std::vector<std::string> guess_variable_names(const Source& source, const VariableGroups::Group& group);

/// Whether `left` comes before `right` when numbers in names count by value, and a forward layer precedes the backward
/// one.
bool path_precedes(std::string_view left, std::string_view right);

/// Names the tensors of the groups that carry a layer's name. Orders all tensors by path: the file does not record
/// the order of layers of different classes.
TensorHints name_variable_groups(const Source& source, const VariableGroups& structure);

}  // namespace weightmap::converter::keras
