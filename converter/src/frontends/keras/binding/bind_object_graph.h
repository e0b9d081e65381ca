// Ties the objects of a TF2 checkpoint or SavedModel to Keras layers.
#pragma once

#include <cstddef>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/source/arrangement.h"

namespace weightmap::converter::keras {

/// Sets `Weight::tensor` throughout, and lists the weights of layers whose config cannot tell them. Throws if the
/// objects are not those of this architecture. Shapes are for the caller to check.
void bind_object_graph(Source& source, const ObjectGraph& graph, Architecture& architecture);

/// Without a config: names the tensors after their variables, and orders the weights as their
/// owners hold them.
TensorHints name_object_graph(const Source& source, const ObjectGraph& graph);

}  // namespace weightmap::converter::keras
