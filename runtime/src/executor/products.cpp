#include "runtime/src/executor/products.h"

#include "runtime/src/base/sizes.h"

namespace weightmap::executor {

kernels::Product plain_product(Index rows, Index depth, Index columns, DType weights_dtype) {
  return {.input_rows = kernels::Grid::line(rows, depth),
          .run_length = depth,
          .weights = {nullptr, weights_dtype, columns},
          .columns = columns,
          .output_rows = kernels::Grid::line(rows, columns)};
}

Work product_work(const kernels::Product& product, Index repeats) {
  const auto rows = static_cast<double>(product.output_rows.size());
  const double depth = static_cast<double>(product.depth()) * static_cast<double>(repeats);
  // Narrow products still fill whole vectors, and reading a weight costs as much as using it several times.
  const auto lanes = static_cast<double>(round_up<Index>(product.columns, 16));
  return {(rows + 4) * depth * lanes / 80, rows * depth * static_cast<double>(product.columns)};
}

void run_product_here(const Context& context, const kernels::Product& product) {
  context.kernels.product(product, {0, product.output_rows.size()}, {0, product.columns}, thread_workspace());
}

void run_product(const Context& context, const kernels::Product& product) {
  const Cost cost = product_work(product).cost;
  const Index threads = context.threads_for(cost);
  if (threads == 1) return run_product_here(context, product);

  // Threads that share out the rows each read and pack all the weights; those that share out the columns each
  // read all the input. Take the split that repeats less.
  constexpr Index kFewestRows = 12;
  constexpr Index kRowsWorthPacking = 256;
  const Index rows = product.output_rows.size();
  const Index grains = divide_up(product.columns, kernels::kColumnGrain);
  Index row_parts = std::clamp<Index>(rows / kFewestRows, 1, threads);
  Index column_parts = std::min(grains, threads / row_parts);
  if (product.columns > rows) {
    column_parts = std::min(grains, threads);
    row_parts = std::clamp<Index>(rows / kFewestRows, 1, threads / column_parts);
  }
  if (column_parts == 1) {
    const Index finest = Context::parts_per_thread(cost / static_cast<Cost>(threads));
    row_parts *= std::clamp<Index>(rows / row_parts / kRowsWorthPacking, 1, finest);
  }
  const Index grain = grains % column_parts == 0 ? kernels::kColumnGrain : 16;
  context.run(threads, row_parts * column_parts, [&](Index task) {
    const Range part = Context::part_of(divide_up(product.columns, grain), column_parts, task % column_parts);
    context.kernels.product(product, Context::part_of(rows, row_parts, task / column_parts),
                            {part.begin * grain, std::min(part.end * grain, product.columns)}, thread_workspace());
  });
}

}  // namespace weightmap::executor
