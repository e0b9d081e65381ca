// What TensorFlow leaves on disk.
#pragma once

#include <span>

#include "converter/src/source/format.h"

namespace weightmap::converter {

/// In the order in which to try them.
std::span<const Format> tensorflow_formats();

namespace tensorflow {

extern const Format kSavedModelFormat;
extern const Format kCheckpointFormat;
extern const Format kServingFolderFormat;
extern const Format kMemmappedGraphFormat;
extern const Format kFrozenGraphFormat;

}  // namespace tensorflow
}  // namespace weightmap::converter
