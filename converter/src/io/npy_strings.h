// NumPy's arrays of strings: cells of one width, filled up with zeros, that hold bytes (S) or code points (U).
// A byte that is not UTF-8 is the code point U+DC00 plus its value, as with Python's "surrogateescape".
#pragma once

#include <weightmap/npy.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "converter/src/io/byte_stream.h"
#include "converter/src/io/npy_header.h"

namespace weightmap::converter {

/// From the row-major cells of an array whose header has a `cell_size`. Code points become UTF-8.
/// Messages start with `where`.
NamedArray decode_strings(const NpyHeader& header, std::span<const std::byte> cells, std::string_view where);

/// Gives `sink` a whole .npy file of code points. Throws for a string that ends with a NUL, which NumPy would drop.
void write_string_npy(const ArrayView& strings, std::string_view where, const ByteSink& sink);

}  // namespace weightmap::converter
