// Spreading matrix products over threads.
#pragma once

#include "runtime/src/executor/planner.h"

namespace weightmap::executor {

/// A product of contiguous matrices, without its addresses.
kernels::Product plain_product(Index rows, Index depth, Index columns, DType weights_dtype);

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

void run_product(const Context& context, const kernels::Product& product);

/// Runs a whole product on this thread.
void run_product_here(const Context& context, const kernels::Product& product);

/// Runs `count` independent products like `sample`, which `product_at(position)` gives.
template <typename ProductAt>
void run_products(const Context& context, const kernels::Product& sample, Index count, const ProductAt& product_at) {
  if (count < 2 * static_cast<Index>(context.threads)) {
    for (Index i = 0; i < count; ++i) run_product(context, product_at(i));
    return;
  }
  context.split(count, product_work(sample, count).cost, [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) run_product_here(context, product_at(i));
  });
}

}  // namespace weightmap::executor
