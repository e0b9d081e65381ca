// Tensors computed from a source's. Nothing is read until their bytes are asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "converter/src/graph/value.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::lowering {

/// A real `tensor` rounded to float32.
SourceTensor as_float32(const SourceTensor& tensor);
/// Its stream refuses an element that does not fit.
SourceTensor as_int32(const SourceTensor& tensor);

/// The elements of a real tensor. For small ones.
std::vector<double> read_numbers(const SourceTensor& tensor);
/// Those of an integer tensor, exactly.
Integers read_integers(const SourceTensor& tensor);

/// A tensor that owns a copy of `elements`, which are floats or integers.
template <typename T>
SourceTensor tensor_holding(const std::vector<T>& elements, Shape shape) {  // NOLINT(performance-*): it is moved.
  const auto bytes = std::as_bytes(std::span(elements));
  SourceTensor tensor;
  tensor.dtype = dtype_of<T>();
  tensor.shape = std::move(shape);
  tensor.stream = stream_of({bytes.begin(), bytes.end()});
  return tensor;
}

/// Gets the elements at one position of each source.
using Formula = std::function<double(std::span<const double>)>;

/// `formula` at each position of `sources`, which are of one size. Holds them in memory, so keep it to statistics.
SourceTensor computed(std::vector<SourceTensor> sources, Shape shape, Formula formula);

/// Where an element, given by its source and its flat position there, goes in the result.
using Destination = std::function<std::int64_t(std::size_t source, std::int64_t position)>;

/// The elements of `sources` moved, and summed where several meet. A large result is made a band at a time.
SourceTensor scattered(std::vector<SourceTensor> sources, Shape shape, Destination destination);

/// Axis i of the result is axis `order[i]` of `tensor`. Its first `flipped_axes` axes are then reversed.
SourceTensor permuted(const SourceTensor& tensor, const Integers& order, std::int64_t flipped_axes = 0);

/// `base` [..., N] + `scale` * `left` [..., R] x `right` [R, N]. Holds the two factors in memory.
SourceTensor plus_product(const SourceTensor& base, double scale, const SourceTensor& left, const SourceTensor& right);

/// Side by side along the last axis. They are of one shape.
SourceTensor interleaved(const std::vector<SourceTensor>& tensors);

}  // namespace weightmap::converter::lowering
