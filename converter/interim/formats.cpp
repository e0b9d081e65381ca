#include "converter/src/source/format.h"

namespace weightmap::converter {
std::span<const Format> tensorflow_formats() { return {}; }
}  // namespace weightmap::converter
