// Graphs whose weights are constants.
#pragma once

#include "converter/src/readers/tensorflow/blob.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::tensorflow {

/// A binary GraphDef. Throws `ParseError`.
Source parse_frozen_graph(const Blob& graph);

/// A memmapped package, such as DeepSpeech's `.pbmm`: a GraphDef whose large constants lie beside it, raw.
Source parse_memmapped_graph(const Blob& package);

}  // namespace weightmap::converter::tensorflow
