// Gather and GatherNd.
#include <cmath>

#include "runtime/src/operations/integers.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

Index row_of(const StepContext& context, const PlannedValue& ids, Index position, Index rows, bool wrap_negative) {
  Index id = 0;
  if (ids.dtype == DType::i32) {
    id = context.data<std::int32_t>(ids.buffer)[position];
  } else {
    const float value = context.data(ids.buffer)[position];
    id = truncate_to_int(value);
    if (id < rows && std::abs(value) >= 0x1p24F) {
      fail(ErrorCode::invalid_argument, "id ", id, " may have been rounded, as float32 holds ids only below 16777216");
    }
  }
  const Index lowest = wrap_negative ? -rows : 0;
  if (id < lowest || id >= rows) {
    fail(ErrorCode::invalid_argument, "id ", id, " is out of range: expected ", lowest, " to ", rows - 1);
  }
  return id < 0 ? id + rows : id;
}

// The output, whose shape is the parts joined.
PlannedValue gathered(Planner& planner, const PlannedValue& table,
                      std::initializer_list<std::span<const Index>> parts) {
  Shape shape;
  for (const std::span<const Index> part : parts) {
    planner.require(shape.rank() + std::ssize(part) <= kAnyRank, "the result would have too many axes");
    for (const Index length : part) shape.push_back(length);
  }
  return planner.output(shape, table.dtype == DType::i32 ? DType::i32 : DType::f32, table.handles);
}

}  // namespace

void plan(Planner& planner, const schema::Gather& gather) {
  const PlannedValue table = planner.cells(0);
  const PlannedValue ids = planner.value(1);
  const int axis = planner.axis(gather.axis(), table.shape.rank());
  const int shared = gather.batch_axes();
  planner.require(shared >= 0 && shared <= std::min(axis, ids.shape.rank()), "it cannot have ", shared, " batch axes");
  planner.require_shape(Shape(std::span(ids.shape.begin(), shared)), Shape(std::span(table.shape.begin(), shared)),
                        "the batch axes of the ids");
  const PlannedValue y =
      gathered(planner, table,
               {std::span(table.shape.begin(), axis), std::span(ids.shape.begin() + shared, ids.shape.end()),
                std::span(table.shape.begin() + axis + 1, table.shape.end())});
  const auto run = [=, wrap = gather.wrap_negative()](const StepContext& context) {
    const Index rows = table.shape[axis];
    const Index width = table.shape.stride(axis);
    const Index blocks = table.shape.count(0, axis);
    const Index blocks_per_example = table.shape.count(shared, axis);
    const Index count = ids.shape.stride(shared - 1);
    const kernels::Weights source{context.data<void>(table.buffer), table.encoding()};
    float* output = context.data(y.buffer);
    for (Index block = 0; block < blocks; ++block) {
      const Index first_id = block / blocks_per_example * count;
      for (Index i = 0; i < count; ++i, output += width) {
        const Index row = row_of(context, ids, first_id + i, rows, wrap);
        context.kernels.widen(source.advanced((block * rows + row) * width), output, width);
      }
    }
  };
  planner.add_step({table.buffer, ids.buffer, y.buffer}, y, {}, run);
}

Followed follow(Tracer& tracer, const schema::Gather& gather) {
  const int axis = gather.axis() < 0 ? gather.axis() + tracer.shape(0).rank() : gather.axis();
  const int shared = gather.batch_axes();
  Trace table = tracer.trace(0);
  const Trace ids = tracer.trace(1);
  const auto on_batch_axis = [&](const Trace& x) { return x.state == Trace::present && x.axis < shared; };
  if (on_batch_axis(table) || on_batch_axis(ids)) return follow_if(table == ids, table);
  if (table.state == Trace::absent) return ids.on_axis(axis + ids.axis - shared);
  if (ids.state != Trace::absent || table.axis == axis) return std::nullopt;
  if (table.axis > axis) table.axis += tracer.shape(1).rank() - shared - 1;
  return table;
}

void plan(Planner& planner, const schema::GatherNd& /*gather*/) {
  const PlannedValue table = planner.cells(0);
  const PlannedValue ids = planner.value(1);
  planner.require(planner.is_int(1), "its ids must be int");
  planner.require_rank(ids.shape, 1, kAnyRank, "the ids");
  planner.require(ids.shape.back() <= table.shape.rank(), "it has ids for ", ids.shape.back(),
                  " axes, but the table has ", table.shape.rank());
  const auto depth = static_cast<int>(ids.shape.back());
  const PlannedValue y = gathered(
      planner, table,
      {std::span(ids.shape.begin(), ids.shape.end() - 1), std::span(table.shape.begin() + depth, table.shape.end())});
  planner.add_step({table.buffer, ids.buffer, y.buffer}, y, {}, [=](const StepContext& context) {
    const Index width = table.shape.stride(depth - 1);
    const kernels::Weights source{context.data<void>(table.buffer), table.encoding()};
    for (Index i = 0, count = ids.shape.count() / depth; i < count; ++i) {
      Index row = 0;
      for (int axis = 0; axis < depth; ++axis) {
        row = row * table.shape[axis] + row_of(context, ids, i * depth + axis, table.shape[axis], false);
      }
      context.kernels.widen(source.advanced(row * width), context.data(y.buffer) + i * width, width);
    }
  });
}

Followed follow(Tracer& tracer, const schema::GatherNd& /*gather*/) {
  Trace table = tracer.trace(0);
  if (table.state == Trace::absent) return follow_if(!tracer.is_followed(1, -1), tracer.trace(1));
  const bool indexed = table.axis < tracer.shape(1).back();
  table.axis += tracer.output_shape().rank() - tracer.shape(0).rank();
  return follow_if(!indexed && tracer.trace(1).state == Trace::absent, table);
}

}  // namespace weightmap::executor
