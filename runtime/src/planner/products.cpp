#include "runtime/src/planner/products.h"

#include "runtime/src/base/sizes.h"

namespace weightmap::executor {

kernels::Product plain_product(Index rows, Index depth, Index columns, kernels::Encoding encoding) {
  return {.input_rows = kernels::Grid::line(rows, depth),
          .run_length = depth,
          .weights = {nullptr, encoding, columns},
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

void run_product_here(const StepContext& context, const kernels::Product& product) {
  context.kernels.product(product, {0, product.output_rows.size()}, {0, product.columns}, thread_workspace());
}

ProductSplit::ProductSplit(const kernels::Product& product, Index threads, Cost cost)
    : rows_(product.input_rows.size()), columns_(product.columns) {
  // Threads that share out the rows each read and pack all the weights. Those that share out the columns each read
  // all the input, and write lines that others will read, and data from another core's cache costs the most.
  constexpr double kCostOfCrossing = 4;
  const auto depth = static_cast<double>(product.depth());
  const auto columns = static_cast<double>(columns_);
  const bool by_columns = depth * columns > kCostOfCrossing * static_cast<double>(rows_) * (depth + columns / 2);
  constexpr Index kFewestRows = 12;
  constexpr Index kRowsWorthPacking = 256;
  const Index grains = divide_up(columns_, kernels::kColumnGrain);
  if (by_columns) {
    column_parts_ = std::min(grains, threads);
    row_parts_ = std::clamp<Index>(rows_ / kFewestRows, 1, threads / column_parts_);
  } else {
    row_parts_ = std::clamp<Index>(rows_ / kFewestRows, 1, threads);
    column_parts_ = std::min(grains, threads / row_parts_);
  }
  if (column_parts_ == 1 && threads > 1) {
    const Index finest = StepContext::parts_per_thread(cost / static_cast<Cost>(threads));
    row_parts_ *= std::clamp<Index>(rows_ / row_parts_ / kRowsWorthPacking, 1, finest);
  }
  grain_ = grains % column_parts_ == 0 ? kernels::kColumnGrain : 16;
}

Range ProductSplit::rows(Index task) const { return StepContext::part_of(rows_, row_parts_, task / column_parts_); }

Range ProductSplit::columns(Index task) const {
  const Range part = StepContext::part_of(divide_up(columns_, grain_), column_parts_, task % column_parts_);
  return {part.begin * grain_, std::min(part.end * grain_, columns_)};
}

void run_product(const StepContext& context, const kernels::Product& product) {
  split_product(context, product, product_work(product).cost, [&](Range rows, Range columns) {
    context.kernels.product(product, rows, columns, thread_workspace());
  });
}

}  // namespace weightmap::executor
