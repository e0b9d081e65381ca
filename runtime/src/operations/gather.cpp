// Gather and Positions.
#include <cmath>
#include <numeric>

#include "runtime/src/operations/integers.h"
#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

Index row_of(const Context& context, const Value& ids, Index position, Index rows, bool wrap_negative) {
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

}  // namespace

void plan(Planner& planner, const schema::Gather& gather) {
  const Value table = planner.stored(0);
  const Value ids = planner.value(1);
  const int axis = planner.axis(gather.axis(), table.shape.rank());
  planner.require(table.shape.rank() - 1 + ids.shape.rank() <= kAnyRank, "the result would have too many axes");
  Shape shape(std::span(table.shape.begin(), axis));
  for (const Index length : ids.shape) shape.push_back(length);
  for (int i = axis + 1; i < table.shape.rank(); ++i) shape.push_back(table.shape[i]);
  const Value y = planner.output(shape, table.dtype == DType::i32 ? DType::i32 : DType::f32);
  planner.add_step(
      {table.buffer, ids.buffer, y.buffer}, y, {}, [=, wrap = gather.wrap_negative()](const Context& context) {
        const Index rows = table.shape[axis];
        const Index width = table.shape.stride(axis);
        const Index blocks = table.shape.count(0, axis);
        const Index count = ids.shape.count();
        // Ints pass through as the bits of floats.
        const kernels::Weights source{context.data<void>(table.buffer),
                                      table.dtype == DType::i32 ? DType::f32 : table.dtype};
        float* output = context.data(y.buffer);
        for (Index block = 0; block < blocks; ++block) {
          for (Index i = 0; i < count; ++i, output += width) {
            context.kernels.widen(source.advanced((block * rows + row_of(context, ids, i, rows, wrap)) * width), output,
                                  width);
          }
        }
      });
}

void plan(Planner& planner, const schema::Positions& positions) {
  const Shape& shape = planner.shape(0);
  const Value y = planner.output({shape[planner.axis(positions.axis(), shape.rank())]}, DType::i32);
  planner.add_step({y.buffer}, y, {}, [y](const Context& context) {
    auto* output = context.data<std::int32_t>(y.buffer);
    std::iota(output, output + y.shape[0], 0);
  });
}

}  // namespace weightmap::executor
