// Spreading matrix products over threads.
#pragma once

#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

/// A product of contiguous matrices, without its addresses.
kernels::Product plain_product(Index rows, Index depth, Index columns, kernels::Encoding encoding);

/// `product` with its addresses filled in.
inline kernels::Product located(kernels::Product product, const float* input, const void* weights, float* output,
                                const kernels::Epilogue& epilogue = {}) {
  product.input = input;
  product.weights.data = weights;
  product.output = output;
  product.epilogue = epilogue;
  return product;
}

Work product_work(const kernels::Product& product, Index repeats = 1);

/// A product's output, cut into a rectangle per task.
class ProductSplit {
 public:
  ProductSplit(const kernels::Product& product, Index threads, Cost cost);

  [[nodiscard]] Index tasks() const { return row_parts_ * column_parts_; }
  [[nodiscard]] Range rows(Index task) const;
  [[nodiscard]] Range columns(Index task) const;

 private:
  Index rows_;
  Index columns_;
  Index row_parts_ = 1;
  Index column_parts_ = 1;
  Index grain_ = 1;
};

/// Calls `body(rows, columns)` for rectangles that cover the output. The body must not throw.
template <typename Body>
void split_product(const StepContext& context, const kernels::Product& product, Cost cost, const Body& body) {
  const Index threads = context.threads_for(cost);
  if (threads == 1) return body(Range{0, product.input_rows.size()}, Range{0, product.columns});
  const ProductSplit split(product, threads, cost);
  context.run(threads, split.tasks(), [&](Index task) { body(split.rows(task), split.columns(task)); });
}

void run_product(const StepContext& context, const kernels::Product& product);

/// Runs a whole product on this thread.
void run_product_here(const StepContext& context, const kernels::Product& product);

/// Runs `count` independent products like `sample`, which `product_at(position)` gives.
template <typename ProductAt>
void run_products(const StepContext& context, const kernels::Product& sample, Index count,
                  const ProductAt& product_at) {
  if (count < 2 * static_cast<Index>(context.threads)) {
    for (Index i = 0; i < count; ++i) run_product(context, product_at(i));
    return;
  }
  context.split(count, product_work(sample, count).cost, [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) run_product_here(context, product_at(i));
  });
}

}  // namespace weightmap::executor
