// Listing the tensors of a bundle in a source.
#pragma once

#include <filesystem>
#include <vector>

#include "converter/src/readers/tensorflow/object_graph.h"
#include "converter/src/source/format.h"

namespace weightmap::converter::tensorflow {

/// Adds the bundle's files and tensors and, if it has one, its object graph. `objects` are those of the SavedModel
/// that it belongs to. Returns the `source_name` of the tensor that holds each one's value, or "".
std::vector<std::string> add_variables(Source& source, const std::filesystem::path& prefix,
                                       const std::vector<SavedObject>& objects, const Probe& probe);

/// A TF1 file cannot prove what is training state, so all is kept. Says so if names hint at some.
void note_likely_training_state(Source& source);

}  // namespace weightmap::converter::tensorflow
