// Arrays as a row for each example.
#pragma once

#include <weightmap/npy.h>

#include <vector>

namespace weightmap::cli {

/// The same data under another shape.
NamedArray reshaped(const NamedArray& array, const std::vector<std::int64_t>& shape);

/// One example of an array whose first axis is the batch.
NamedArray one_example(const NamedArray& array, std::size_t example);

/// Joins the arrays of each batch along `axis`. Throws if their other axes differ.
std::vector<NamedArray> join_batches(const std::vector<std::vector<NamedArray>>& batches, std::size_t axis);

/// An output of shape [examples, ...] or, from a stacked ensemble, [models, examples, ...].
struct OutputRows {
  /// Throws unless it has a row for each example. A single example takes any shape.
  OutputRows(const NamedArray& output, bool stacked, std::size_t examples);

  /// In the array, for a `column` below `models * width`.
  [[nodiscard]] std::size_t position(std::size_t row, std::size_t column) const {
    return (column / width * rows + row) * width + column % width;
  }

  const NamedArray& array;
  std::size_t models;
  std::size_t rows;
  std::size_t width;  ///< For one model.
};

}  // namespace weightmap::cli
