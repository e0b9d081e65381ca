#pragma once

#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

/// What a point outside the image reads.
enum class Outside { constant, reflect, wrap, nearest };

struct Warp {
  /// [1 or batch, 8]. The output pixel (x, y) reads the input at ((a0 x + a1 y + a2) / k, (a3 x + a4 y + a5) / k),
  /// where k is a6 x + a7 y + 1.
  Value transforms;
  Length height = 0;
  Length width = 0;
  bool bilinear = false;  ///< Otherwise it takes the nearest pixel.
  Outside outside = Outside::constant;
  Value fill;
};

/// A projective transform of float images, as TensorFlow computes it.
Value warp(const Value& images, const Warp& options);

/// Each pixel becomes the mean of the area that it covers.
Value resize_by_area(const Value& images, const Length& height, const Length& width);

}  // namespace weightmap::converter::lowering
