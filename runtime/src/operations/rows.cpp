// ScaleShift, LayerNorm and Softmax, which work along the last axis.
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

Shape channels_of(const Planner& planner) {
  planner.require_rank(planner.shape(0), 1, kAnyRank, "the input");
  return {planner.shape(0).back()};
}

// Adds a step that calls `kernel(context, input, output, rows, columns)` on some rows at a time.
template <typename Kernel>
void map_rows(Planner& planner, Buffer first_extra, Buffer second_extra, const Kernel& kernel) {
  const Index columns = channels_of(planner)[0];
  const PlannedValue x = planner.floats(0);
  const PlannedValue y = planner.output(x.shape);
  const Index rows = x.shape.count() / columns;
  const Cost cost = 3 * elementwise_cost(rows * (columns + 32));
  planner.add_step({x.buffer, y.buffer, first_extra, second_extra}, y, {cost}, [=](const StepContext& context) {
    context.split(rows, cost, [&](Range range) {
      const Index offset = range.begin * columns;
      kernel(context, context.data(x.buffer) + offset, context.data(y.buffer) + offset, range.size(), columns);
    });
  });
}

}  // namespace

void run_epilogue(const StepContext& context, const kernels::Epilogue& epilogue, const float* input, float* output,
                  const Shape& shape) {
  const Index columns = shape.back();
  context.split(shape.count() / columns, elementwise_cost(shape.count()), [&](Range rows) {
    const Index offset = rows.begin * columns;
    kernels::Epilogue part = epilogue;
    if (part.residual != nullptr) part.residual += offset;
    context.kernels.finish_rows(part, input + offset, output + offset, rows.size(), columns);
  });
}

void plan(Planner& planner, const schema::ScaleShift& /*scale_shift*/) {
  const Buffer scale = planner.optional_floats(1, channels_of(planner), "the scale");
  const Buffer shift = planner.optional_floats(2, channels_of(planner), "the shift");
  if (Producer* producer = planner.producer(0)) {
    Fusion& fusion = producer->fusion;
    if (fusion.scale == Buffer{} && fusion.residual == Buffer{} && !fusion.activation) {
      fusion.scale = scale;
      fusion.shift = shift;
      return planner.fuse_into(0);
    }
  }
  const PlannedValue x = planner.floats(0);
  planner.set_output(x.shape,
                     {.reads = {x.buffer},
                      .work = {elementwise_cost(x.shape.count())},
                      .fusion = {.scale = scale, .shift = shift},
                      .run = [x](const StepContext& context, const kernels::Epilogue& epilogue, float* output) {
                        run_epilogue(context, epilogue, context.data(x.buffer), output, x.shape);
                      }});
}

Followed follow(Tracer& tracer, const schema::ScaleShift& /*scale_shift*/) {
  return tracer.first_input_if(!tracer.is_followed(0, -1));
}

void plan(Planner& planner, const schema::LayerNorm& norm) {
  const Buffer scale = planner.optional_floats(1, channels_of(planner), "the scale");
  const Buffer shift = planner.optional_floats(2, channels_of(planner), "the shift");
  map_rows(planner, scale, shift,
           [=, center = norm.center(), epsilon = norm.epsilon()](const StepContext& context, const float* input,
                                                                 float* output, Index rows, Index columns) {
             context.kernels.standardize(center, epsilon, input, output, rows, columns);
             const auto apply = [&](schema::BinaryFunction function, Buffer operand) {
               if (operand == Buffer{}) return;
               context.kernels.binary(function, {output, columns}, {context.data(operand)}, output, rows, columns);
             };
             apply(schema::BinaryFunction::multiply, scale);
             apply(schema::BinaryFunction::add, shift);
           });
}

Followed follow(Tracer& tracer, const schema::LayerNorm& /*norm*/) {
  return tracer.first_input_if(!tracer.is_followed(0, -1));
}

void plan(Planner& planner, const schema::Softmax& softmax) {
  map_rows(planner, {}, {},
           [logarithm = softmax.logarithm()](const StepContext& context, const float* input, float* output, Index rows,
                                             Index columns) {
             context.kernels.softmax(logarithm, input, output, rows, columns);
           });
}

Followed follow(Tracer& tracer, const schema::Softmax& /*softmax*/) {
  return tracer.first_input_if(!tracer.is_followed(0, -1));
}

}  // namespace weightmap::executor
