// Count and Bucketize.
#include "runtime/src/operations/items.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {

void plan(Planner& planner, const schema::Count& count) {
  require_items(planner, 0, ItemType::integer);
  const PlannedValue ids = planner.cells(0);
  const bool ragged = are_rows(ids.handles);
  planner.require_rank(ids.shape, ragged ? 0 : 1, ragged ? kAnyRank - 1 : kAnyRank, "the ids");
  planner.require(!planner.has_input(1) || !(ragged || count.binary()), "it cannot have weights");
  const Buffer weights = planner.optional_floats(1, ids.shape, "the weights");
  Shape shape = ids.shape;
  if (ragged) shape.push_back(0);
  const Index depth = count.depth();
  const Index width = std::exchange(shape.back(), depth);
  const PlannedValue y = planner.output(shape);
  planner.add_step({ids.buffer, weights, y.buffer}, y, {}, [=, binary = count.binary()](const StepContext& context) {
    const float* weight = context.data(weights);
    for (Index row = 0, rows = shape.count() / depth; row < rows; ++row) {
      float* sums = context.data(y.buffer) + row * depth;
      std::fill_n(sums, depth, 0.0F);
      const auto add = [&](const Item& id) {
        const float term = weight == nullptr ? 1 : *weight++;
        if (id.number >= 0 && id.number < depth) sums[id.number] = binary ? 1 : sums[id.number] + term;
      };
      if (ragged) std::ranges::for_each(item_at(context, ids, row).row(), add);
      for (Index i = 0; i < width; ++i) add(item_at(context, ids, row * width + i));
    }
  });
}

Followed follow(Tracer& tracer, const schema::Count& /*count*/) {
  const Trace ids = tracer.trace(0);
  const bool ragged = tracer.output_shape().rank() > tracer.shape(0).rank();
  return follow_if((ragged || !tracer.is_followed(0, -1)) && (!tracer.has_input(1) || tracer.trace(1) == ids), ids);
}

void plan(Planner& planner, const schema::Bucketize& /*bucketize*/) {
  const PlannedValue x = planner.floats(0);
  const PlannedValue boundaries = planner.floats(1);
  planner.require_rank(boundaries.shape, 1, 1, "the boundaries");
  const PlannedValue y = planner.output(x.shape, DType::i32);
  planner.add_step({x.buffer, boundaries.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    const float* first = context.data(boundaries.buffer);
    const float* values = context.data(x.buffer);
    std::transform(values, values + x.shape.count(), context.data<std::int32_t>(y.buffer), [&](float value) {
      return static_cast<std::int32_t>(std::upper_bound(first, first + boundaries.shape[0], value) - first);
    });
  });
}

Followed follow(Tracer& tracer, const schema::Bucketize& /*bucketize*/) { return tracer.first_input_if(true); }

}  // namespace weightmap::executor
