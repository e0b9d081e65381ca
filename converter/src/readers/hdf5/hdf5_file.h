// An HDF5 file as a source: one of Keras's layouts, or else its numeric datasets.
#pragma once

#include "converter/src/source/format.h"

namespace weightmap::converter {

extern const Format kHdf5Format;
extern const Format kHdf5AfterUserBlockFormat;

}  // namespace weightmap::converter
