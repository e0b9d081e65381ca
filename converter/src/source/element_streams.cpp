#include "converter/src/source/element_streams.h"

#include <algorithm>

#include "converter/src/io/input_file.h"
#include "converter/src/io/npy_header.h"

namespace weightmap::converter {

ByteStream in_whole_elements(ByteStream stream, std::size_t element_size) {
  return [stream = std::move(stream), element_size](const ByteSink& sink) {
    std::vector<std::byte> split;
    stream([&](std::span<const std::byte> piece) {
      while (!piece.empty()) {
        std::size_t taken = std::min(piece.size(), InputFile::kPieceSize) / element_size * element_size;
        if (split.empty() && taken > 0) {
          sink(piece.first(taken));
        } else {
          taken = 1;
          split.push_back(piece.front());
          if (split.size() == element_size) {
            sink(split);
            split.clear();
          }
        }
        piece = piece.subspan(taken);
      }
    });
  };
}

ByteStream from_big_endian(ByteStream stream, DType dtype) {
  return [whole = in_whole_elements(std::move(stream), dtype_size(dtype)), dtype](const ByteSink& sink) {
    std::vector<std::byte> swapped;
    whole([&](std::span<const std::byte> piece) {
      swapped.assign(piece.begin(), piece.end());
      swap_byte_order(dtype, swapped);
      sink(swapped);
    });
  };
}

}  // namespace weightmap::converter
