// Which tensors `--dtype` rounds to 16 bits.
#pragma once

#include "converter/src/writer/writer.h"

namespace weightmap::converter {

/// Sets `narrow_to` for the large float matrices, except those that the graph applies element by element.
void choose_narrowed(ContainerContents& contents, DType dtype);

}  // namespace weightmap::converter
