#include "converter/src/operators/adaptive_pooling.h"

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering {
namespace {

/// Gathers the longest window for each cell, and a shorter one repeats its last position.
Value pool_unevenly(schema::PoolFunction function, const Value& x, std::int64_t axis, std::int64_t cells) {
  GraphBuilder& graph = *x.graph;
  const Length length = Length(x, axis).pinned();
  const auto count = static_cast<double>(cells);
  const Value whole = graph.integers({length}, {});
  const Value scaled_starts = expand(positions(graph, cells), -1) * whole;
  const Value starts = binary(BinaryFunction::floor_divide, scaled_starts, count);
  const Value lasts = binary(BinaryFunction::floor_divide, scaled_starts + whole + -1, count);
  const Value steps = starts + positions(graph, floor_divide(length + (cells - 1), cells) + 1);
  const Value windows = gather(x, binary(BinaryFunction::minimum, steps, lasts), axis, false);
  if (function == schema::PoolFunction::maximum) return reduce(ReduceFunction::maximum, windows, {axis + 1});
  const Integers inner_axes = count_from(2, x.rank() - axis + 1);
  const Value inside = expand_each(binary(BinaryFunction::less_equal, steps, lasts), inner_axes);
  const Value sums = reduce(ReduceFunction::sum, zero_unless(inside, windows), {axis + 1});
  return sums / reduce(ReduceFunction::sum, as_float(inside), {1});
}

}  // namespace

Value adaptive_pool(schema::PoolFunction function, const Value& x, const Integers& size) {
  if (size.empty() || size.size() > 3) refuse("it pools over ", size.size(), " axes");
  x.expect_rank(std::ssize(size) + 2);
  const Integers ones(size.size(), 1);
  const Integers zeros(size.size(), 0);
  Window even{ones, ones, ones, false, zeros, zeros};
  for (std::size_t i = 0; i < size.size(); ++i) {
    if (size[i] < 1) refuse("it pools to a length of ", size[i]);
    const std::int64_t length = x.shape[i + 1];
    if (length != kUnknown && length % size[i] == 0) even.size[i] = even.strides[i] = length / size[i];
  }
  Value y = even.size == ones ? as_float(x) : pool(function, as_float(x), even);
  for (std::int64_t axis = 1; axis <= std::ssize(size); ++axis) {
    if (y.length(axis) != size[axis - 1]) y = pool_unevenly(function, y, axis, size[axis - 1]);
  }
  return y;
}

}  // namespace weightmap::converter::lowering
