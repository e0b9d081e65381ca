// Dense and MatMul.
#include "runtime/src/operations/operations.h"
#include "runtime/src/planner/products.h"
#include "runtime/src/planner/strided.h"

namespace weightmap::executor {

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
  const PlannedValue a = planner.floats(0);
  const PlannedValue b = planner.weights(1);
  planner.require_rank(a.shape, 2, kAnyRank, "the first input");
  planner.require_rank(b.shape, 2, kAnyRank, "the second input");
  const Shape a_batch(std::span(a.shape.begin(), a.shape.end() - 2));
  const Shape b_batch(std::span(b.shape.begin(), b.shape.end() - 2));
  const Index rows = a.shape[a_batch.rank()];
  const Index depth = a.shape.back();
  const Index columns = b.shape[b_batch.rank() + (matmul.transpose_b() ? 0 : 1)];
  if (depth != b.shape.stride(b_batch.rank() - 1) / columns) {
    planner.reject(concat("cannot multiply shapes ", shape_text(a.shape), " and ", shape_text(b.shape)));
  }
  Shape shape = broadcast_shapes(planner, a_batch, b_batch);
  const int batch_rank = shape.rank();
  shape.push_back(rows);
  shape.push_back(columns);
  const PlannedValue y = planner.output(shape);

  StridedLoop<3> batch;
  for (int axis = 0; axis < batch_rank; ++axis) {
    batch.add_axis(shape[axis], {broadcast_stride(a.shape, axis, shape.rank()),
                                 broadcast_stride(b.shape, axis, shape.rank()), shape.stride(axis)});
  }
  kernels::Product product = plain_product(rows, depth, columns, b.encoding());
  if (matmul.transpose_b()) product.weights = {nullptr, b.encoding(), 1, depth};
  planner.add_step(
      {a.buffer, b.buffer, y.buffer}, y, product_work(product, batch.count()), [=](const StepContext& context) {
        run_products(context, product, batch.count(), [&](Index position) {
          kernels::Product one =
              located(product, context.data(a.buffer), context.data<void>(b.buffer), context.data(y.buffer));
          batch.for_each({position, position + 1}, [&](const auto& offsets) {
            one.input += offsets[0];
            one.weights = one.weights.advanced(offsets[1]);
            one.output += offsets[2];
          });
          return one;
        });
      });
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
