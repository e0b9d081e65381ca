#include "converter/src/operators/warping.h"

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/formulas.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/slicing.h"

namespace weightmap::converter::lowering {
namespace {

Value rounded_down(const Value& x) { return unary(x, UnaryFunction::floor); }
Value is_below(const Value& a, const Value& b) { return binary(BinaryFunction::less, a, b); }

/// Moves a coordinate into 0 to `length` - 1, unless the outside is constant.
Value moved_inside(const Value& at, const Value& length, Outside outside) {
  if (outside == Outside::constant) return at;
  const Value zero = at.graph->scalar(0);
  const Value last = length + -1;
  Value from_below = at;
  Value from_above = at;
  if (outside == Outside::reflect) {
    const Value period = length * 2;
    const Value low = at + period * rounded_down(at * -1 / period);
    from_below = select(is_below(low, length * -1), low + period, low * -1 + -1);
    const Value high = at - period * rounded_down(at / period);
    from_above = select(is_below(high, length), high, period - high + -1);
  } else if (outside == Outside::wrap) {
    // TensorFlow counts the periods by the last position, and not by the length.
    const Value period = clip(last, 1, kInfinity);
    from_below = at + length * (rounded_down(at * -1 / period) + 1);
    from_above = at - length * rounded_down(at / period);
  }
  return clamp(select(is_below(at, zero), from_below, select(is_below(last, at), from_above, at)), zero, last);
}

/// Halves go away from zero.
Value nearest_whole(const Value& x) {
  return unary(x, UnaryFunction::sign) * rounded_down(unary(x, UnaryFunction::abs) + 0.5);
}

/// Each cell of `axis` becomes the mean of the stretch that it covers.
Value averaged_along(const Value& x, std::int64_t axis, const Length& count) {
  GraphBuilder& graph = *x.graph;
  const Value scale = as_float(graph.integers({Length(x, axis)}, {})) / as_float(graph.integers({count}, {}));
  const Value cells = expand(as_float(positions(graph, Length(x, axis))), -1);
  const Value targets = as_float(positions(graph, count));
  const Value overlaps = binary(BinaryFunction::minimum, cells + 1, (targets + 1) * scale) -
                         binary(BinaryFunction::maximum, cells, targets * scale);
  return move_axis(matmul(move_axis(x, axis, -1), clip(overlaps, 0, kInfinity) / scale, false), -1, axis);
}

}  // namespace

Value resize_by_area(const Value& images, const Length& height, const Length& width) {
  images.expect_rank(4);
  return averaged_along(averaged_along(as_float(images), 1, height), 2, width);
}

Value warp(const Value& images, const Warp& options) {
  images.expect_rank(4);
  options.transforms.expect_rank(2);
  same_length(options.transforms.length(1), 8);
  if (images.dtype != DType::f32) refuse("its images hold ", images.dtype);
  GraphBuilder& graph = *images.graph;
  const Value zero = graph.scalar(0);
  const Value height = as_float(graph.integers({Length(images, 1)}, {}));
  const Value width = as_float(graph.integers({Length(images, 2)}, {}));
  const Value rows = expand(as_float(positions(graph, options.height)), -1);
  const Value columns = as_float(positions(graph, options.width));
  const std::vector<Value> a = split_evenly(reshape(options.transforms, {Length::rest(), 1, 8}), -1, 8);

  const Value projection = a[6] * columns + a[7] * rows + 1;
  const Value divisor = select(projection, projection, graph.scalar(1));
  const Value x = moved_inside((a[0] * columns + a[1] * rows + a[2]) / divisor, width, options.outside);
  const Value y = moved_inside((a[3] * columns + a[4] * rows + a[5]) / divisor, height, options.outside);

  const Value pixels = merge_axes(images, 1, 2);
  const auto read = [&](const Value& row, const Value& column) {
    const Value inside_row = clamp(row, zero, height + -1);
    const Value inside_column = clamp(column, zero, width + -1);
    const Value is_inside = logical_and(binary(BinaryFunction::equal, row, inside_row),
                                        binary(BinaryFunction::equal, column, inside_column));
    const Value ids = cast(inside_row, DType::i32) * cast(width, DType::i32) + cast(inside_column, DType::i32);
    const Value for_each_image = broadcast_to(ids, {Length(images, 0), options.height, options.width});
    return select(expand(is_inside, -1), gather(pixels, for_each_image, 1, false, 1), options.fill);
  };
  const auto between = [](const Value& at, const auto& value_at) {
    const Value low = rounded_down(at);
    const Value high = low + 1;
    const Value share_of_low = expand(high - at, -1) * value_at(low);
    return share_of_low + expand(at - low, -1) * value_at(high);
  };
  const auto in_row = [&](const Value& row) {
    return between(x, [&](const Value& column) { return read(row, column); });
  };
  const Value result = options.bilinear ? between(y, in_row) : read(nearest_whole(y), nearest_whole(x));
  return select(expand(projection, -1), result, options.fill);
}

}  // namespace weightmap::converter::lowering
