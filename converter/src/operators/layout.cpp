#include "converter/src/operators/layout.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/shape_arithmetic.h"

namespace weightmap::converter::lowering {
namespace {

/// `lengths` with what is left over in place of the rest. Refuses lengths that are known not to fit.
Lengths reshaped(const Value& x, Lengths lengths) {
  if (std::ranges::count_if(lengths, &Length::is_rest) > 1) {
    refuse("more than one length is left open in a reshape of ", shape_text(x.shape));
  }
  Lengths listed = lengths;
  std::erase(listed, Length::rest());
  Factors from(lengths_of(x));
  Factors to(listed);
  from.cancel(to);
  const auto available = from.product().known();
  const auto taken = to.product().known();
  const auto rest = std::ranges::find_if(lengths, &Length::is_rest);
  if (available && taken && (rest == lengths.end() ? available != taken : taken <= 0 || *available % *taken != 0)) {
    refuse("shape ", shape_text(x.shape), " cannot become ", shape_text(known_shape(lengths)));
  }
  if (rest != lengths.end()) *rest = floor_divide(from.product(), to.product());
  return lengths;
}

Value replace_axes(const Value& x, std::int64_t first, std::int64_t count, const Lengths& lengths) {
  return reshape(x, joined(joined(lengths_of(x, 0, first), lengths), lengths_of(x, first + count, x.rank())));
}

void expect_one_per_axis(const Value& x, std::size_t count) {
  if (count != x.shape.size()) refuse(count, " entries do not fit shape ", shape_text(x.shape));
}

bool all_equal(const Lengths& lengths, std::int64_t expected) {
  return std::count(lengths.begin(), lengths.end(), Length(expected)) == std::ssize(lengths);
}

/// The first position that an interval of known bounds takes from `length` cells, and how many it takes.
std::pair<std::int64_t, std::int64_t> selection(const Interval& interval, std::int64_t length) {
  const std::int64_t step = interval.step;
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto bound = [&](std::int64_t at) { return std::clamp(at < 0 ? at + length : at, lowest, length + lowest); };
  const std::int64_t first = bound(interval.start.fixed());
  const std::int64_t distance = (bound(interval.stop.fixed()) - first) * (step > 0 ? 1 : -1);
  return {first, distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1};
}

bool takes_all(const Interval& interval, const Length& length) {
  const bool to_end = interval.stop.number() >= INT32_MAX || interval.stop == length;
  const bool from_start = interval.start == 0 || (interval.start == -1 && length == 1);
  return from_start && to_end && interval.step == 1;
}

Length sliced_length(const Interval& interval, const Length& length) {
  const bool reverses = interval.step == -1 && (interval.start == -1 || interval.start.number() >= INT32_MAX) &&
                        interval.stop.number().value_or(0) <= INT32_MIN;
  if (takes_all(interval, length) || reverses) return length;
  if (interval.start == interval.stop) return 0;
  if (!length.known() || !interval.start.known() || !interval.stop.known()) return Length::opaque();
  const std::int64_t count = selection(interval, length.fixed()).second;
  return length.number() || count == 0 ? count : Length::opaque(count);
}

}  // namespace

Value reshape(const Value& x, const Lengths& lengths) {
  Lengths target = lengths;
  std::ranges::replace_if(target, &Length::is_opaque, Length::rest());
  if (std::ranges::count_if(target, &Length::is_rest) > 1 && std::ranges::any_of(lengths, &Length::is_opaque)) {
    refuse("it takes a shape that is computed from the input's values");
  }
  const Lengths result = reshaped(x, target);
  if (result == lengths_of(x)) return x;
  if (const auto* before = x.graph->producer(x); before != nullptr && before->kind.type == schema::Kind::Reshape) {
    Value source = x.graph->value_of(before->inputs.front());
    source.dtype = x.dtype;
    if (result == lengths_of(source)) return source;
  }
  return follow_reshape(emit(schema::ReshapeT(), x, {}, x.dtype, result, target), x);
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

Integers inverse_of(const Integers& order) {
  Integers inverse(order.size());
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Value transpose(const Value& x, Integers order) {
  expect_one_per_axis(x, x.axes(order).size());
  for (std::int64_t& axis : order) axis = x.axis(axis);
  if (const auto moved = transposition_behind(x)) {
    for (std::int64_t& axis : order) axis = moved->order[axis];
    return transpose(moved->source, order);
  }
  if (std::is_sorted(order.begin(), order.end())) return x;
  Lengths lengths;
  for (const std::int64_t axis : order) lengths.emplace_back(x, axis);
  schema::TransposeT table;
  table.order = narrow(order);
  return follow_rearrangement(emit(table, x, {}, x.dtype, lengths), {x}, [&](Integers& index) -> std::size_t {
    const Integers in_result = index;
    for (std::size_t axis = 0; axis < order.size(); ++axis) index[order[axis]] = in_result[axis];
    return 0;
  });
}

std::optional<Transposition> transposition_behind(const Value& x) {
  const MutableGraph::Operation* operation = x.graph->producer(x);
  const schema::TransposeT* table = operation == nullptr ? nullptr : operation->kind.AsTranspose();
  if (table == nullptr) return std::nullopt;
  Value source = x.graph->value_of(operation->inputs.front());
  source.dtype = x.dtype;
  return Transposition{source, {table->order.begin(), table->order.end()}};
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
  const Value moved = transpose(x, order);
  const std::int64_t first = x.rank() - std::ssize(chosen);
  const Value result = function(merge_axes(moved, first, std::ssize(chosen)));
  return transpose(split_axis(result, first, lengths_of(moved, first, x.rank())), inverse_of(order));
}

Value slice(const Value& x, const std::vector<Interval>& intervals) {
  expect_one_per_axis(x, intervals.size());
  schema::SliceT table;
  Lengths lengths = lengths_of(x);
  Lengths bounds;
  bool whole = true;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    Interval interval = intervals[axis];
    if (narrow(interval.step) == 0) refuse("a slice has a step of 0");
    if (takes_all(interval, lengths[axis])) {
      interval = {};
    } else {
      whole = false;
    }
    lengths[axis] = sliced_length(interval, lengths[axis]);
    bounds.insert(bounds.end(), {interval.start.pinned(), interval.stop.pinned()});
    table.intervals.emplace_back(0, 0, interval.step);
  }
  if (whole) return x;
  return follow_rearrangement(emit(table, x, {}, x.dtype, lengths, bounds), {x}, [&](Integers& index) -> std::size_t {
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = selection(intervals[axis], x.shape[axis]).first + index[axis] * intervals[axis].step;
    }
    return 0;
  });
}

Value slice_axis(const Value& x, std::int64_t axis, const Interval& interval) {
  std::vector<Interval> intervals(x.shape.size());
  intervals[x.axis(axis)] = interval;
  return slice(x, intervals);
}

Value reverse(const Value& x, std::int64_t axis) {
  return slice_axis(x, axis, {Interval::kLast, Interval::kFirst, -1});
}

Value pad(const Value& x, const Lengths& before, const Lengths& after, schema::PadMode mode, double element) {
  expect_one_per_axis(x, before.size());
  expect_one_per_axis(x, after.size());
  Lengths lengths = lengths_of(x);
  Lengths amounts;
  for (std::size_t i = 0; i < 2 * lengths.size(); ++i) {
    const Length& amount = amounts.emplace_back((i % 2 == 0 ? before : after)[i / 2].pinned());
    if (narrow(amount.number().value_or(0)) < 0) refuse("its padding is negative");
    lengths[i / 2] = lengths[i / 2] + amount;
  }
  if (all_equal(amounts, 0)) return x;
  if (element_count(x.shape) == 0 && mode == schema::PadMode::constant) {
    return tile(reshape(x.graph->scalar(element, x.dtype), Lengths(lengths.size(), 1)), lengths);
  }
  schema::PadT table;
  table.mode = mode;
  table.value = static_cast<float>(element);
  if (is_integer(x.dtype) && table.value != element) refuse("it pads integers with ", element);
  return emit(table, x, {}, x.dtype, lengths, amounts);
}

Value tile(const Value& x, const Lengths& repeats) {
  expect_one_per_axis(x, repeats.size());
  if (all_equal(repeats, 1)) return x;
  Lengths lengths = lengths_of(x);
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (narrow(repeats[axis].known().value_or(0)) < 0) refuse("it repeats ", repeats[axis].fixed(), " times");
    lengths[axis] = lengths[axis] * repeats[axis];
  }
  const Value result = emit(schema::TileT(), x, {}, x.dtype, lengths, repeats);
  return follow_rearrangement(result, {x}, [&](Integers& index) -> std::size_t {
    for (std::size_t axis = 0; axis < index.size(); ++axis) index[axis] %= x.shape[axis];
    return 0;
  });
}

Value repeat_along_new_axis(const Value& x, std::int64_t axis, std::int64_t count) {
  const Value expanded = expand(x, axis);
  Lengths repeats(expanded.shape.size(), 1);
  repeats[expanded.axis(axis)] = count;
  return tile(expanded, repeats);
}

Value concatenate(const std::vector<Value>& parts, std::int64_t axis) {
  if (parts.empty()) refuse("it has nothing to join");
  const Value& first = parts.front();
  if (parts.size() == 1) return first;
  axis = first.axis(axis);
  DType dtype = first.dtype;
  Lengths lengths = lengths_of(first);
  lengths[axis] = 0;
  for (const Value& part : parts) {
    part.expect_rank(first.rank());
    dtype = promoted(dtype, part.dtype);
    for (std::int64_t each = 0; each < first.rank(); ++each) {
      lengths[each] =
          each == axis ? lengths[each] + Length(part, each) : shared_length(lengths[each], Length(part, each));
    }
  }
  std::vector<Value> filled;
  std::vector<std::int32_t> ids;
  for (const Value& part : parts) {
    if (part.shape[axis] != 0) ids.push_back(filled.emplace_back(cast(part, dtype)).id);
  }
  if (filled.size() <= 1) return filled.empty() ? cast(first, dtype) : filled.front();
  schema::ConcatT table;
  table.axis = narrow(axis);
  const Value result = first.graph->add({kind_of(table), ids}, dtype, {lengths}).front();
  return follow_rearrangement(result, filled, [&](Integers& index) {
    std::size_t part = 0;
    while (index[axis] >= filled[part].shape[axis]) index[axis] -= filled[part++].shape[axis];
    return part;
  });
}

Value gather(const Value& table, const Value& ids, std::int64_t axis, bool wrap_negative, std::int64_t batch_axes) {
  axis = table.axis(axis);
  if (batch_axes < 0 || batch_axes > axis || batch_axes > ids.rank())
    refuse("it cannot have ", batch_axes, " batch axes");
  schema::GatherT options;
  options.axis = narrow(axis);
  options.wrap_negative = wrap_negative;
  options.batch_axes = narrow(batch_axes);
  Lengths lengths = joined(joined(lengths_of(table, 0, axis), lengths_of(ids, batch_axes, ids.rank())),
                           lengths_of(table, axis + 1, table.rank()));
  for (std::int64_t each = 0; each < batch_axes; ++each)
    lengths[each] = shared_length(lengths[each], Length(ids, each));
  Value result = emit(options, table, {ids.id}, table.dtype, lengths);
  if (table.rank() != 1 || !is_integer(ids.dtype) || !table.graph->can_read(ids)) return result;
  std::size_t next = 0;
  return follow_rearrangement(result, {table}, [&](Integers& index) -> std::size_t {
    const std::int64_t id = integers_in(ids)[next++];
    index = {id < 0 && wrap_negative ? id + table.shape.front() : id};
    if (index.front() < 0 || index.front() >= table.shape.front()) refuse("index ", id, " is out of range");
    return 0;
  });
}

Value positions(GraphBuilder& graph, const Length& length) {
  const std::int64_t count = length.number().value_or(kUnknown);
  if (count >= 0 && count <= kMaxTrackedElements) return graph.integers(as_lengths(count_from(0, count)), {count});
  return graph.add({.kind = kind_of(schema::PositionsT()), .lengths = {length}}, DType::i32, {{length}}).front();
}

}  // namespace weightmap::converter::lowering
