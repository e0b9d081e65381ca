// ScaleShift, LayerNorm and Softmax, which work along the last axis.
#include "runtime/src/operations/matrix_stages.h"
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

/// As `run_epilogue`, on parts that are joined on the way.
void finish_parts(const StepContext& context, const kernels::Epilogue& epilogue, std::span<const PlannedValue> parts,
                  float* output, const Shape& shape) {
  constexpr Index kCachedRows = 16;
  const Index columns = shape.back();
  const bool has_residual = epilogue.residual != nullptr;
  context.split(shape.count() / columns, elementwise_cost(shape.count()), [&](Range rows) {
    for (Index row = rows.begin; row < rows.end; row += kCachedRows) {
      const Index count = std::min(kCachedRows, rows.end - row);
      float* const first = output + row * columns;
      kernels::Epilogue own =
          has_residual ? kernels::Epilogue{.scale = epilogue.scale, .shift = epilogue.shift} : epilogue;
      float* target = first;
      for (const PlannedValue& part : parts) {
        const Index width = part.shape.back();
        context.kernels.finish_columns(own, context.data(part.buffer) + row * width, target, columns, count, width);
        own.scale += width;
        own.shift += width;
        target += width;
      }
      if (!has_residual) continue;
      own = epilogue;
      own.scale = own.shift = nullptr;
      own.residual += row * columns;
      context.kernels.finish_rows(own, first, first, count, columns);
    }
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
  const Shape& shape = planner.shape(0);
  const std::vector<PlannedValue> parts = planner.channel_parts(0);
  Producer producer{.work = {elementwise_cost(shape.count())}, .fusion = {.scale = scale, .shift = shift}};
  for (const PlannedValue& part : parts) producer.reads.push_back(part.buffer);
  producer.run = [=](const StepContext& context, const kernels::Epilogue& epilogue, float* output) {
    if (parts.size() > 1) return finish_parts(context, epilogue, parts, output, shape);
    run_epilogue(context, epilogue, context.data(parts.front().buffer), output, shape);
  };
  planner.set_output(shape, std::move(producer));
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
  if (join_softmax(planner, softmax.logarithm())) return;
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
