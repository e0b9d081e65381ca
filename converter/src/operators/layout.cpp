#include "converter/src/operators/layout.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/emit.h"

namespace weightmap::converter::lowering {
namespace {

Shape reshaped(const Value& x, const Lengths& lengths) {
  Shape shape;
  Shape from = x.shape;  // These two leave out the axes that carry over, whose length may be unknown.
  Shape to;
  for (const Length& length : lengths) {
    if (length.factor < kUnknown) refuse("a length of ", length.factor, " is impossible");
    shape.push_back(length.known);
    if (length.source == x.id && from[length.axis] == kUnknown) {
      from[length.axis] = 1;
      to.push_back(length.factor);
    } else if (!length.is_rest()) {
      to.push_back(length.known);
    }
  }
  const std::size_t rests = lengths.size() - to.size();
  if (rests > 1) refuse("more than one length is left open in a reshape of ", shape_text(x.shape));
  const std::int64_t available = element_count(from);
  const std::int64_t taken = element_count(to);
  if (available == kUnknown || taken == kUnknown) return shape;
  if (rests == 0 ? available != taken : taken == 0 || available % taken != 0) {
    refuse("shape ", shape_text(x.shape), " cannot become ", shape_text(shape));
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (lengths[axis].is_rest()) shape[axis] = available / taken;
  }
  return shape;
}

bool changes_nothing(const Value& x, const Lengths& lengths) {
  const Lengths own = lengths_of(x);
  return std::equal(own.begin(), own.end(), lengths.begin(), lengths.end(), [](const Length& a, const Length& b) {
    return a.source == b.source && a.axis == b.axis && a.factor == b.factor;
  });
}

Value replace_axes(const Value& x, std::int64_t first, std::int64_t count, const Lengths& lengths) {
  return reshape(x, joined(joined(lengths_of(x, 0, first), lengths), lengths_of(x, first + count, x.rank())));
}

void expect_one_per_axis(const Value& x, std::size_t count) {
  if (count != x.shape.size()) refuse(count, " entries do not fit shape ", shape_text(x.shape));
}

bool all_equal(const Integers& numbers, std::int64_t expected) {
  return std::count(numbers.begin(), numbers.end(), expected) == std::ssize(numbers);
}

}  // namespace

Value reshape(const Value& x, const Lengths& lengths) {
  if (changes_nothing(x, lengths)) return x;
  schema::ReshapeT table;
  std::vector<std::int32_t> others;
  for (const Length& length : lengths) {
    std::int32_t input = length.source < 0 ? -1 : 0;
    if (length.source >= 0 && length.source != x.id) {
      if (others.empty() || others.back() != length.source) others.push_back(length.source);
      input = narrow(std::ssize(others));
    }
    table.shape.emplace_back(length.factor, input, length.axis);
  }
  Value result = emit(table, x, others, x.dtype, reshaped(x, lengths));
  result.constant = x.constant && others.empty();
  return result;
}

Value expand(const Value& x, std::int64_t axis) {
  if (axis < -x.rank() - 1 || axis > x.rank()) refuse("shape ", shape_text(x.shape), " cannot gain axis ", axis);
  return replace_axes(x, axis < 0 ? axis + x.rank() + 1 : axis, 0, {1});
}

Value squeeze(const Value& x, const Integers& axes) {
  Lengths lengths = lengths_of(x);
  const Integers sorted = x.axes(axes);
  for (auto axis = sorted.rbegin(); axis != sorted.rend(); ++axis) {
    same_length(x.shape[*axis], 1);
    lengths.erase(lengths.begin() + *axis);
  }
  return reshape(x, lengths);
}

Value merge_axes(const Value& x, std::int64_t first, std::int64_t count) {
  if (count == 1) return x;
  // The product is left open, so that it stays true when a stream feeds other lengths than the model declares.
  return replace_axes(x, first, count, {count == 0 ? Length(1) : Length::rest()});
}

Value split_axis(const Value& x, std::int64_t axis, const Lengths& lengths) {
  return lengths.size() == 1 ? x : replace_axes(x, x.axis(axis), 1, lengths);
}

Value transpose(const Value& x, Integers order) {
  expect_one_per_axis(x, x.axes(order).size());
  for (std::int64_t& axis : order) axis = x.axis(axis);
  if (x.transposition) {
    for (std::int64_t& axis : order) axis = x.transposition->order[axis];
    return transpose(x.transposition->source, order);
  }
  if (std::is_sorted(order.begin(), order.end())) return x;
  Shape shape;
  for (const std::int64_t axis : order) shape.push_back(x.shape[axis]);
  schema::TransposeT table;
  table.order = narrow(order);
  Value result = emit(table, x, {}, x.dtype, shape);
  result.transposition = std::make_shared<Value::Transposition>(Value::Transposition{x, order});
  return result;
}

Value move_axis(const Value& x, std::int64_t from, std::int64_t to) {
  if (x.axis(from) == x.axis(to)) return x;
  Integers order = count_from(0, x.rank());
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

Value along_axes(const Value& x, const Integers& axes, const std::function<Value(const Value&)>& function) {
  const Integers chosen = x.axes(axes);
  if (chosen.empty()) refuse("it names no axis");
  Integers order = count_from(0, x.rank());
  std::stable_partition(order.begin(), order.end(),
                        [&](std::int64_t axis) { return !std::binary_search(chosen.begin(), chosen.end(), axis); });
  Integers inverse(order.size());
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) inverse[order[axis]] = axis;
  const Value moved = transpose(x, order);
  const std::int64_t first = x.rank() - std::ssize(chosen);
  const Value result = function(merge_axes(moved, first, std::ssize(chosen)));
  return transpose(split_axis(result, first, lengths_of(moved, first, x.rank())), inverse);
}

Interval::Selection Interval::within(std::int64_t length) const {
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto bound = [&](std::int64_t at) { return std::clamp(at < 0 ? at + length : at, lowest, length + lowest); };
  const std::int64_t distance = step > 0 ? bound(stop) - bound(start) : bound(start) - bound(stop);
  return {bound(start), distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1};
}

Value slice(const Value& x, const std::vector<Interval>& intervals) {
  expect_one_per_axis(x, intervals.size());
  schema::SliceT table;
  Shape shape = x.shape;
  bool whole = true;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Interval& interval = intervals[axis];
    if (narrow(interval.step) == 0) refuse("a slice has a step of 0");
    if (shape[axis] != kUnknown) shape[axis] = interval.within(shape[axis]).count;
    whole = whole && interval.start == 0 && interval.stop == Interval::kLast && interval.step == 1;
    table.intervals.emplace_back(interval.start, interval.stop, interval.step);
  }
  return whole ? x : emit(table, x, {}, x.dtype, shape);
}

Value slice_axis(const Value& x, std::int64_t axis, const Interval& interval) {
  std::vector<Interval> intervals(x.shape.size());
  intervals[x.axis(axis)] = interval;
  return slice(x, intervals);
}

Value reverse(const Value& x, std::int64_t axis) {
  return slice_axis(x, axis, {Interval::kLast, Interval::kFirst, -1});
}

Value pad(const Value& x, const Integers& before, const Integers& after, schema::PadMode mode, double element) {
  expect_one_per_axis(x, before.size());
  expect_one_per_axis(x, after.size());
  if (all_equal(before, 0) && all_equal(after, 0)) return x;
  schema::PadT table;
  table.before = narrow(before);
  table.after = narrow(after);
  table.mode = mode;
  table.value = static_cast<float>(element);
  Shape shape = x.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (before[axis] < 0 || after[axis] < 0) refuse("its padding is negative");
    if (shape[axis] != kUnknown) shape[axis] += before[axis] + after[axis];
  }
  return emit(table, x, {}, x.dtype, shape);
}

Value tile(const Value& x, const Integers& repeats) {
  expect_one_per_axis(x, repeats.size());
  if (all_equal(repeats, 1)) return x;
  schema::TileT table;
  table.repeats = narrow(repeats);
  Shape shape = x.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (repeats[axis] < 1) refuse("it repeats ", repeats[axis], " times");
    shape[axis] = element_count({shape[axis], repeats[axis]});
  }
  return emit(table, x, {}, x.dtype, shape);
}

Value repeat_along_new_axis(const Value& x, std::int64_t axis, std::int64_t count) {
  const Value expanded = expand(x, axis);
  Integers repeats(expanded.shape.size(), 1);
  repeats[expanded.axis(axis)] = count;
  return tile(expanded, repeats);
}

Value concatenate(const std::vector<Value>& parts, std::int64_t axis) {
  if (parts.empty()) refuse("it has nothing to join");
  const Value& first = parts.front();
  if (parts.size() == 1) return first;
  axis = first.axis(axis);
  DType dtype = first.dtype;
  Shape shape = first.shape;
  shape[axis] = 0;
  for (const Value& part : parts) {
    part.expect_rank(first.rank());
    dtype = promoted(dtype, part.dtype);
    for (std::int64_t each = 0; each < first.rank(); ++each) {
      const std::int64_t length = part.shape[each];
      if (each != axis) {
        shape[each] = same_length(shape[each], length);
      } else {
        shape[each] = shape[each] == kUnknown || length == kUnknown ? kUnknown : shape[each] + length;
      }
    }
  }
  std::vector<std::int32_t> others;
  for (std::size_t i = 1; i < parts.size(); ++i) others.push_back(cast(parts[i], dtype).id);
  schema::ConcatT table;
  table.axis = narrow(axis);
  Value result = emit(table, cast(first, dtype), others, dtype, shape);
  for (const Value& part : parts) result.elements = joined(std::move(result.elements), part.elements);
  if (!is_integer(dtype) || shape != Shape{std::ssize(result.elements)}) result.elements.clear();
  return result;
}

Value gather(const Value& table, const Value& ids, std::int64_t axis, bool wrap_negative) {
  schema::GatherT options;
  options.axis = narrow(table.axis(axis));
  options.wrap_negative = wrap_negative;
  Shape shape = table.shape;
  shape.insert(shape.erase(shape.begin() + options.axis), ids.shape.begin(), ids.shape.end());
  return emit(options, table, {ids.id}, table.dtype, shape);
}

Value positions(GraphBuilder& graph, const Length& length) {
  if (length.source < 0 || length.factor != 1) refuse("it counts up to a length that is no tensor's own");
  schema::KindUnion kind;
  kind.Set(schema::PositionsT());
  kind.AsPositions()->axis = length.axis;
  return graph.operation(std::move(kind), {length.source}, DType::i32, {{length.known}}).front();
}

}  // namespace weightmap::converter::lowering
