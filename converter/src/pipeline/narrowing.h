// Which tensors `--dtype` rounds to fewer bits.
#pragma once

#include "converter/src/writer/writer.h"

namespace weightmap::converter {

/// Sets `narrow_to` and `form` for the large float matrices, except those that the graph applies element by element.
/// `uses` has an entry for each tensor and then each derived one, or none where there is no graph.
void choose_narrowed(ContainerContents& contents, std::span<const TensorUse> uses, DType dtype);

}  // namespace weightmap::converter
