// Dense and MatMul.
#include "runtime/src/base/sizes.h"
#include "runtime/src/operations/operations.h"
#include "runtime/src/planner/products.h"
#include "runtime/src/planner/strided.h"

namespace weightmap::executor {
namespace {

constexpr Index kRoomForRows = kernels::kWorkspaceSize - kernels::kProductWorkspaceSize;

/// A MatMul's products, without their addresses.
struct MatrixProducts {
  kernels::Product product;
  StridedLoop<2> batch;  ///< Over both operands.
  Buffer right{};

  [[nodiscard]] Index rows() const { return product.input_rows.size(); }
  [[nodiscard]] Index matrix_size() const { return rows() * product.columns; }

  /// The product of one matrix, whose first operand is among those at `left`.
  [[nodiscard]] kernels::Product at(const StepContext& context, Index matrix, const float* left, float* output) const {
    kernels::Product one = located(product, left, context.data<void>(right), output);
    batch.for_each({matrix, matrix + 1}, [&](const auto& offsets) {
      one.input += offsets[0];
      one.weights = one.weights.advanced(offsets[1]);
    });
    return one;
  }
};

/// Runs a product on this thread, for only that many rows from `input` on.
void run_first_rows(const StepContext& context, kernels::Product product, const float* input, Index rows) {
  product.input = input;
  context.kernels.product(product, {0, rows}, {0, product.columns}, thread_workspace());
}

/// Calls `body(matrix, rows)` for bands of rows that stay in the cache, where a row has that many columns.
template <typename Body>
void split_into_bands(const StepContext& context, Index matrices, Index rows, Index columns, Cost cost,
                      const Body& body) {
  // Each band packs the second operand anew, so it must not be much lower than this.
  constexpr Index kFewestRows = 96;
  constexpr Index kCachedSize = Index{64} << 10;
  const Index most = std::min(std::max(kCachedSize / columns, kFewestRows), std::max<Index>(kRoomForRows / columns, 1));
  const Index bands = std::clamp(divide_up(context.threads_for(cost), matrices), divide_up(rows, most), rows);
  context.split(matrices * bands, cost, [&](Range tasks) {
    for (Index task = tasks.begin; task < tasks.end; ++task)
      body(task / bands, StepContext::part_of(rows, bands, task % bands));
  });
}

Producer deferred_products(const MatrixProducts& products, Buffer left) {
  const auto matrices = std::make_shared<MatrixRows>();
  matrices->compute = [=](const StepContext& context, Index matrix, Range rows, float* values) {
    const kernels::Product one = products.at(context, matrix, context.data(left), values);
    run_first_rows(context, one, one.input + rows.begin * one.run_length, rows.size());
  };
  const auto run = [=](const StepContext& context, const kernels::Epilogue&, float* output) {
    const Index count = products.batch.count();
    const Index columns = products.product.columns;
    run_products(context, products.product, count, [&](Index matrix) {
      return products.at(context, matrix, context.data(left), output + matrix * products.matrix_size());
    });
    if (matrices->stages.empty()) return;
    const Cost cost = 2 * elementwise_cost(count * products.matrix_size() * std::ssize(matrices->stages));
    split_into_bands(context, count, products.rows(), columns, cost, [&](Index matrix, Range rows) {
      float* const values = output + matrix * products.matrix_size() + rows.begin * columns;
      for (const MatrixRows::Stage& stage : matrices->stages) stage(context, matrix, rows, values);
    });
  };
  return {.reads = {left, products.right},
          .work = product_work(products.product, products.batch.count()),
          .run = run,
          .matrices = matrices};
}

/// Makes the first operand a band at a time, in the thread's workspace.
void multiply_in_bands(Planner& planner, const MatrixProducts& products, const Shape& shape) {
  const Producer& source = *planner.matrix_producer(0);
  const PlannedValue y = planner.output(shape);
  std::vector<Buffer> buffers = source.reads;
  buffers.insert(buffers.end(), {products.right, y.buffer});
  Work work = product_work(products.product, products.batch.count());
  work = {work.cost + source.work.cost, work.multiply_adds + source.work.multiply_adds};
  planner.label_next_step(source.label + "+MatMul");
  planner.add_step(buffers, y, work, [=, scores = source.matrices, output = y.buffer](const StepContext& context) {
    const kernels::Product& product = products.product;
    split_into_bands(
        context, products.batch.count(), products.rows(), product.run_length, work.cost, [&](Index matrix, Range rows) {
          float* const band = thread_workspace() + kernels::kProductWorkspaceSize;
          scores->compute(context, matrix, rows, band);
          for (const MatrixRows::Stage& stage : scores->stages) stage(context, matrix, rows, band);
          float* const target = context.data(output) + matrix * products.matrix_size() + rows.begin * product.columns;
          run_first_rows(context, products.at(context, matrix, band, target), band, rows.size());
        });
  });
}

}  // namespace

void plan(Planner& planner, const schema::Dense& /*dense*/) {
  const PlannedValue x = planner.floats(0);
  const PlannedValue kernel = planner.weights(1);
  planner.require_rank(x.shape, 1, kAnyRank, "the input");
  planner.require_rank(kernel.shape, 2, 2, "the kernel");
  planner.require(x.shape.back() == kernel.shape[0], "it takes ", kernel.shape[0], " features, but gets ",
                  x.shape.back());
  Shape shape = x.shape;
  shape.back() = kernel.shape[1];
  kernels::Product product =
      plain_product(shape.count(0, shape.rank() - 1), kernel.shape[0], kernel.shape[1], kernel.encoding());
  product.finite_weights = kernel.finite;
  planner.set_output(shape, {.reads = {x.buffer, kernel.buffer},
                             .work = product_work(product),
                             .fusion = {.bias = planner.optional_floats(2, {shape.back()}, "the bias")},
                             .run = [product, input = x.buffer, weights = kernel.buffer](
                                        const StepContext& context, const kernels::Epilogue& epilogue, float* output) {
                               run_product(context, located(product, context.data(input), context.data<void>(weights),
                                                            output, epilogue));
                             }});
}

Followed follow(Tracer& tracer, const schema::Dense& /*dense*/) {
  return tracer.first_input_if(!tracer.is_followed(0, -1));
}

void plan(Planner& planner, const schema::MatMul& matmul) {
  const Shape& a = planner.shape(0);
  const PlannedValue b = planner.weights(1);
  planner.require_rank(a, 2, kAnyRank, "the first input");
  planner.require_rank(b.shape, 2, kAnyRank, "the second input");
  const Shape a_batch(std::span(a.begin(), a.end() - 2));
  const Shape b_batch(std::span(b.shape.begin(), b.shape.end() - 2));
  const Index rows = a[a_batch.rank()];
  const Index depth = a.back();
  const Index columns = b.shape[b_batch.rank() + (matmul.transpose_b() ? 0 : 1)];
  if (depth != b.shape.stride(b_batch.rank() - 1) / columns) {
    planner.reject(concat("cannot multiply shapes ", shape_text(a), " and ", shape_text(b.shape)));
  }
  Shape shape = broadcast_shapes(planner, a_batch, b_batch);
  const int batch_rank = shape.rank();
  shape.push_back(rows);
  shape.push_back(columns);
  planner.check_size(shape);

  // Threads share out the bands, so a few rows against large weights are better left whole.
  constexpr Index kFewestBandedRows = 32;
  const Index matrices = shape.count(0, batch_rank);
  const bool in_bands = planner.matrix_producer(0) != nullptr && matrices == a_batch.count() && depth <= kRoomForRows &&
                        matrices * rows >= kFewestBandedRows;
  MatrixProducts products{plain_product(rows, depth, columns, b.encoding()), {}, b.buffer};
  if (matmul.transpose_b()) products.product.weights = {nullptr, b.encoding(), 1, depth};
  for (int axis = 0; axis < batch_rank; ++axis) {
    products.batch.add_axis(shape[axis], {in_bands ? 0 : broadcast_stride(a, axis, shape.rank()),
                                          broadcast_stride(b.shape, axis, shape.rank())});
  }
  if (in_bands) return multiply_in_bands(planner, products, shape);
  planner.set_output(shape, deferred_products(products, planner.floats(0).buffer));
}

Followed follow(Tracer& tracer, const schema::MatMul& /*matmul*/) {
  const auto in_matrix = [&](std::size_t input) {
    return tracer.is_followed(input, -1) || tracer.is_followed(input, -2);
  };
  if (!in_matrix(0) && !in_matrix(1)) return tracer.broadcast();
  return follow_if(tracer.trace(1).state == Trace::absent && tracer.is_followed(0, -2),
                   tracer.trace(0).on_axis(tracer.output_shape().rank() - 2));
}

}  // namespace weightmap::executor
