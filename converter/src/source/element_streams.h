// Streams that work element by element.
#pragma once

#include "converter/src/source/source.h"

namespace weightmap::converter {

/// The same bytes, in pieces of at most 256 KiB that never split an element.
ByteStream in_whole_elements(ByteStream stream, std::size_t element_size);

/// The little-endian form of a stream of big-endian elements.
ByteStream from_big_endian(ByteStream stream, DType dtype);

}  // namespace weightmap::converter
