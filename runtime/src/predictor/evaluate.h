// Running a small graph once, without a container, as the converter does to fold constants.
#pragma once

#include <weightmap/array.h>

#include <cstdint>
#include <span>
#include <vector>

namespace weightmap::executor {

/// A row-major array that owns its elements.
struct Array {
  DType dtype = DType::f32;  ///< f32 or i32.
  std::vector<std::int64_t> shape;
  std::vector<std::byte> bytes;

  [[nodiscard]] ArrayView view() const { return {dtype, shape, bytes}; }
};

/// Runs a serialised graph that has no constants and keeps no state. An input of an integer port must be i32, and any
/// other f32; the ports' shapes are not compared with the inputs'. Each output comes in its value's own type.
///
/// It runs on the calling thread, with the kernels of the lowest instruction set, so that the results are the same on
/// every CPU of an architecture. Throws `Error` as a `Predictor` would.
std::vector<Array> evaluate(std::span<const std::uint8_t> graph, std::span<const ArrayView> inputs);

}  // namespace weightmap::executor
