// The values of a TensorProto, as graphs and V1 checkpoints hold them.
#pragma once

#include <cstdint>
#include <string_view>

#include "converter/src/readers/tensorflow/blob.h"
#include "converter/src/readers/tensorflow/slices.h"

namespace weightmap::converter::tensorflow {

struct TensorProto {
  std::string_view message;
  std::uint64_t data_type = 0;
  std::string_view shape;    ///< A TensorShapeProto.
  std::string_view content;  ///< The raw bytes; empty where the values are listed instead.
};

TensorProto parse_tensor(std::string_view message);

/// How many bytes the values that are stored make up. The shape may ask for more.
std::uint64_t stored_size(const TensorProto& tensor, DType dtype);

/// Reads the stored values, and past them the last one again and again, or zeros if there is none, as TensorFlow
/// does. The tensor lies in `blob`, and has passed `stored_size`.
OpenReader open_values(const Blob& blob, const TensorProto& tensor, DType dtype);

}  // namespace weightmap::converter::tensorflow
