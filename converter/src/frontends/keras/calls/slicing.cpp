// Operators that take parts of a tensor.
#include <algorithm>

#include "converter/src/frontends/keras/calls/operators.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {
namespace {

/// One entry between the brackets of Python's x[...].
struct Subscript {
  enum class Kind { interval, index, new_axis, ellipsis };
  Kind kind = Kind::interval;
  Interval interval{};
};

Subscript interval_subscript(std::optional<std::int64_t> start, std::optional<std::int64_t> stop, std::int64_t step) {
  return {Subscript::Kind::interval,
          {start.value_or(step > 0 ? 0 : Interval::kLast), stop.value_or(step > 0 ? Interval::kLast : Interval::kFirst),
           step}};
}

Subscript index_subscript(std::int64_t index) {
  return {Subscript::Kind::index, {narrow(index), index == -1 ? Interval::kLast : index + 1}};
}

Tensor subscripted(const Tensor& x, std::vector<Subscript> subscripts) {
  using Kind = Subscript::Kind;
  const auto is = [](Kind kind) { return [kind](const Subscript& each) { return each.kind == kind; }; };
  const auto count = [&](Kind kind) { return std::count_if(subscripts.begin(), subscripts.end(), is(kind)); };
  const std::int64_t elided = x.value.rank() - count(Kind::interval) - count(Kind::index);
  if (elided < 0 || count(Kind::ellipsis) > 1) refuse("its subscripts do not fit shape ", shape_text(x.value.shape));
  auto ellipsis = std::find_if(subscripts.begin(), subscripts.end(), is(Kind::ellipsis));
  if (ellipsis != subscripts.end()) ellipsis = subscripts.erase(ellipsis);
  subscripts.insert(ellipsis, elided, Subscript());

  std::vector<Interval> intervals;
  for (const Subscript& each : subscripts) {
    if (each.kind != Kind::new_axis) intervals.push_back(each.interval);
  }
  const Value sliced = slice(x.value, intervals);
  Lengths lengths;
  std::int64_t axis = 0;
  for (const Subscript& each : subscripts) {
    if (each.kind == Kind::index && sliced.shape[axis] == 0) refuse("index ", each.interval.start, " is out of range");
    if (each.kind != Kind::index) lengths.push_back(each.kind == Kind::new_axis ? Length(1) : Length(sliced, axis));
    if (each.kind != Kind::new_axis) ++axis;
  }
  Tensor result = reshape(sliced, lengths);
  if (!x.lengths.empty() && intervals.size() == 1 && result.value.rank() <= 1) {
    const auto [first, taken] = intervals.front().within(std::ssize(x.lengths));
    for (std::int64_t i = 0; i < taken; ++i) result.lengths.push_back(x.lengths[first + i * intervals.front().step]);
  }
  return result;
}

Results get_item(OperatorCall& call) {
  const Tensor x = call.tensor(call.arguments.take(0, "x tensor"));
  std::vector<Subscript> subscripts;
  for (const Operand& each : call.arguments.take(1, "key slice_spec").elements()) {
    if (each.kind == Operand::Kind::slice) {
      const auto bound = [&](std::size_t i) { return OperatorCall::integer(each.items.at(i)); };
      subscripts.push_back(interval_subscript(bound(0), bound(1), bound(2).value_or(1)));
    } else if (each.kind == Operand::Kind::ellipsis) {
      subscripts.push_back({Subscript::Kind::ellipsis});
    } else if (!each.dtype.empty()) {
      refuse("it is subscripted with an array");
    } else {
      const auto index = OperatorCall::integer(each);
      subscripts.push_back(index ? index_subscript(*index) : Subscript{Subscript::Kind::new_axis});
    }
  }
  return {subscripted(x, subscripts)};
}

Results strided_slice(OperatorCall& call) {
  const Tensor x = call.tensor(call.arguments.take(0, "input_"));
  const Integers starts = call.integers(1, "begin").value_or(Integers());
  const Integers stops = call.integers(2, "end").value_or(Integers());
  const Integers steps = call.integers(3, "strides").value_or(Integers(starts.size(), 1));
  if (stops.size() != starts.size() || steps.size() != starts.size() || starts.size() > 31)
    refuse("its bounds do not match");
  std::vector<Subscript> subscripts;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const auto is_set = [&](std::string_view bits) { return (call.integer(kKeyword, bits, 0) >> i & 1) != 0; };
    const auto unless = [&](std::string_view bits, std::int64_t bound) {
      return is_set(bits) ? std::nullopt : std::optional(bound);
    };
    Subscript subscript = interval_subscript(unless("begin_mask", starts[i]), unless("end_mask", stops[i]), steps[i]);
    if (is_set("shrink_axis_mask")) subscript = index_subscript(starts[i]);
    if (is_set("new_axis_mask")) subscript.kind = Subscript::Kind::new_axis;
    if (is_set("ellipsis_mask")) subscript.kind = Subscript::Kind::ellipsis;
    subscripts.push_back(subscript);
  }
  return {subscripted(x, subscripts)};
}

Results slice_operator(OperatorCall& call) {
  const Tensor x = call.tensor(call.arguments.take(0, "input_ inputs"));
  const Integers starts = call.integers(1, "begin start_indices").value_or(Integers());
  const Integers sizes = call.integers(2, "size shape").value_or(Integers());
  if (starts.size() != sizes.size()) refuse("its bounds do not match");
  std::vector<Subscript> subscripts;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i] < 0) refuse("it starts at ", starts[i]);
    subscripts.push_back(interval_subscript(starts[i], sizes[i] < 0 ? Interval::kLast : starts[i] + sizes[i], 1));
  }
  return {subscripted(x, subscripts)};
}

std::int64_t known_length(const Value& x, std::int64_t axis) {
  if (x.length(axis) == kUnknown) refuse("the length of axis ", axis, " is unknown");
  return x.length(axis);
}

Results cut_at(const Value& x, std::int64_t axis, const Integers& cuts) {
  Results parts;
  for (std::size_t i = 0; i <= cuts.size(); ++i) {
    parts.emplace_back(slice_axis(x, axis, {i == 0 ? 0 : cuts[i - 1], i == cuts.size() ? Interval::kLast : cuts[i]}));
  }
  return parts;
}

Results cut_evenly(const Value& x, std::int64_t axis, std::int64_t count) {
  const std::int64_t length = known_length(x, axis);
  if (count < 1 || length % count != 0) refuse("a length of ", length, " does not make ", count, " equal parts");
  x.graph->count_work(count);
  Integers cuts = count_from(1, count);
  for (std::int64_t& cut : cuts) cut *= length / count;
  return cut_at(x, axis, cuts);
}

Results split(OperatorCall& call) {
  if (call.dialect == Dialect::node && call.name == "Split") {
    return cut_evenly(call.value(1, ""), call.integer(0, "axis"), call.integer(kKeyword, "num_split"));
  }
  call.arguments.ignore("num num_split");
  constexpr std::string_view kParts = "num_or_size_splits indices_or_sections";
  const Value x = call.value(0, "x value");
  const std::int64_t axis = call.integer(2, "axis", 0);
  if (call.arguments.take(1, kParts).json().is_number()) return cut_evenly(x, axis, call.integer(1, kParts));
  const Integers parts = call.integers(1, kParts).value_or(Integers());
  if (call.dialect == Dialect::keras) return cut_at(x, axis, parts);
  // Sizes, of which one may be -1. The cuts after it count from the end.
  const auto open = std::find(parts.begin(), parts.end(), -1) - parts.begin();
  if (parts.empty()) refuse("it has no parts");
  Integers cuts(parts.size() - 1);
  for (std::int64_t i = 0, at = 0; i < std::min(open, std::ssize(cuts)); ++i) cuts[i] = at += parts[i];
  for (std::int64_t i = std::ssize(cuts), at = 0; i > open; --i) {
    at -= parts[i];
    cuts[i - 1] = at == 0 ? Interval::kLast : at;
  }
  return cut_at(x, axis, cuts);
}

Results unstack(OperatorCall& call) {
  const Tensor x = call.tensor(call.arguments.take(0, "x value"));
  const std::int64_t axis = call.integer(kKeyword, "axis", 0);
  call.arguments.ignore("num");
  Results parts = cut_evenly(x.value, axis, known_length(x.value, axis));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].value = squeeze(parts[i].value, {axis});
    if (x.lengths.size() == parts.size()) parts[i].lengths = {x.lengths[i]};
  }
  return parts;
}

Results reverse_operator(OperatorCall& call) {
  Value x = call.x();
  for (const std::int64_t axis : x.axes(call.integers(1, "axis").value_or(count_from(0, x.rank()))))
    x = reverse(x, axis);
  return {x};
}

Results roll(OperatorCall& call) {
  Value x = call.x();
  const Integers shifts = call.integers(1, "shift").value_or(Integers());
  const Integers axes = call.integers(2, "axis").value_or(Integers());
  if (axes.empty() || axes.size() != shifts.size()) refuse("it needs an axis for each shift");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t shift = shifts[i] % std::max<std::int64_t>(known_length(x, axes[i]), 1);
    if (shift != 0) x = concatenate({slice_axis(x, axes[i], {-shift}), slice_axis(x, axes[i], {0, -shift})}, axes[i]);
  }
  return {x};
}

Results gather_operator(OperatorCall& call) {
  call.arguments.ignore("validate_indices");
  if (call.integer(kKeyword, "batch_dims", 0) != 0) refuse("call argument 'batch_dims' is not supported");
  const bool in_keras = call.dialect == Dialect::keras;
  Value x = call.value(0, "x params");
  if (in_keras && call.arguments.take("axis").is_none()) x = merge_axes(x, 0, x.rank());
  const Value ids = call.value(1, "indices");
  return {gather(x, ids, call.integer(2, "axis", 0), in_keras)};
}

constexpr OperatorRule kSlicingRules[] = {
    {"getitem GetItem", get_item},
    {"strided_slice StridedSlice", strided_slice},
    {"slice Slice", slice_operator},
    {"split Split SplitV", split},
    {"unstack Unpack Unstack", unstack},
    {"reverse ReverseV2 Flip", reverse_operator},
    {"roll Roll", roll},
    {"gather compat.v1.gather GatherV2 Take", gather_operator},
};

}  // namespace

std::span<const OperatorRule> slicing_operators() { return kSlicingRules; }

}  // namespace weightmap::converter::lowering
