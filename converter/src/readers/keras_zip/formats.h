#pragma once

#include "converter/src/source/format.h"

namespace weightmap::converter {

/// `.keras` and `.npz`.
extern const Format kZipFormat;
/// A `.keras` that was unzipped, or saved with `zipped=False`.
extern const Format kKerasFolderFormat;

}  // namespace weightmap::converter
