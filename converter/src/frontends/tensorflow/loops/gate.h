// What a cell's gate sums before its activation, and the weights of several gates as `Recurrent` takes them.
#pragma once

#include <optional>
#include <vector>

#include "converter/src/frontends/tensorflow/loops/columns.h"

namespace weightmap::converter::lowering::tf {

/// `input` times a block of a constant matrix.
struct KernelProduct {
  Columns input;
  Columns kernel;
  std::int64_t first_row = 0;
};

/// The terms of a sum, however it was bracketed. A product of [x, h] with one kernel counts as two.
struct GateSum {
  explicit GateSum(const Columns& sum);

  /// Removes the product of that input from `products`.
  std::optional<KernelProduct> take_product_of(const Columns& input);

  std::vector<KernelProduct> products;
  std::vector<Columns> biases;
  double offset = 0;
  std::vector<Columns> others;
};

/// The blocks as one kernel, if they have one input and lie side by side, in this order, across a whole matrix.
/// That makes it a range of rows, which is read in place.
std::optional<Value> joined_kernel(const std::vector<KernelProduct>& blocks, std::int64_t units);

/// A vector that has, for each gate in turn, the sum of its biases.
Value joined_bias(GraphBuilder& graph, const std::vector<std::vector<Columns>>& gates, std::int64_t units);

}  // namespace weightmap::converter::lowering::tf
