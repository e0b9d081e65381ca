#include "converter/src/readers/tensorflow/formats.h"

namespace weightmap::converter {

std::span<const Format> tensorflow_formats() {
  // A SavedModel's folder may also hold checkpoints, and a memmapped package may start as a GraphDef does.
  static const Format formats[] = {tensorflow::kSavedModelFormat, tensorflow::kCheckpointFormat,
                                   tensorflow::kServingFolderFormat, tensorflow::kMemmappedGraphFormat,
                                   tensorflow::kFrozenGraphFormat};
  return formats;
}

}  // namespace weightmap::converter
