#include "converter/src/operators/slicing.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering {
namespace {

std::int64_t known_length(const Value& x, std::int64_t axis) {
  if (x.length(axis) == kUnknown) refuse("the length of axis ", axis, " is unknown");
  return x.length(axis);
}

}  // namespace

Subscript Subscript::between(const std::optional<Length>& start, const std::optional<Length>& stop, std::int64_t step) {
  return {Kind::interval,
          {start.value_or(step > 0 ? 0 : Interval::kLast), stop.value_or(step > 0 ? Interval::kLast : Interval::kFirst),
           step}};
}

Subscript Subscript::at(const Length& index) {
  return {Kind::index, {index, index.known() == -1 ? Interval::kLast : index + 1}};
}

Value subscript(const Value& x, std::vector<Subscript> subscripts) {
  using Kind = Subscript::Kind;
  const auto count = [&](Kind kind) { return std::ranges::count(subscripts, kind, &Subscript::kind); };
  const std::int64_t elided = x.rank() - count(Kind::interval) - count(Kind::index);
  if (elided < 0 || count(Kind::ellipsis) > 1) refuse("its subscripts do not fit shape ", shape_text(x.shape));
  auto ellipsis = std::ranges::find(subscripts, Kind::ellipsis, &Subscript::kind);
  if (ellipsis != subscripts.end()) ellipsis = subscripts.erase(ellipsis);
  subscripts.insert(ellipsis, elided, Subscript());

  std::vector<Interval> intervals;
  for (const Subscript& each : subscripts) {
    if (each.kind != Kind::new_axis) intervals.push_back(each.interval);
  }
  const Value sliced = slice(x, intervals);
  Lengths lengths;
  std::int64_t axis = 0;
  for (const Subscript& each : subscripts) {
    if (each.kind == Kind::index && sliced.shape[axis] == 0) refuse("an index is outside shape ", shape_text(x.shape));
    if (each.kind != Kind::index) lengths.push_back(each.kind == Kind::new_axis ? Length(1) : Length(sliced, axis));
    if (each.kind != Kind::new_axis) ++axis;
  }
  return reshape(sliced, lengths);
}

Value strided_slice(const Value& x, const Lengths& starts, const Lengths& stops, const Integers& steps,
                    const SliceMasks& masks) {
  constexpr std::size_t kMaskBits = 31;
  if (stops.size() != starts.size() || steps.size() != starts.size() || starts.size() > kMaskBits) {
    refuse("its bounds do not match");
  }
  std::vector<Subscript> subscripts;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const auto is_set = [i](std::int64_t mask) { return (mask >> i & 1) != 0; };
    if (is_set(masks.ellipsis)) {
      subscripts.push_back({Subscript::Kind::ellipsis});
    } else if (is_set(masks.new_axis)) {
      subscripts.push_back({Subscript::Kind::new_axis});
    } else if (is_set(masks.index)) {
      subscripts.push_back(Subscript::at(starts[i]));
    } else {
      subscripts.push_back(Subscript::between(is_set(masks.open_start) ? std::nullopt : std::optional(starts[i]),
                                              is_set(masks.open_stop) ? std::nullopt : std::optional(stops[i]),
                                              steps[i]));
    }
  }
  return subscript(x, subscripts);
}

Value slice_by_sizes(const Value& x, const Lengths& starts, const Lengths& sizes) {
  if (starts.size() != sizes.size()) refuse("its bounds do not match");
  std::vector<Subscript> subscripts;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i].known().value_or(0) < 0) refuse("it starts at ", starts[i].fixed());
    subscripts.push_back(Subscript::between(starts[i], sizes[i].is_rest() ? Interval::kLast : starts[i] + sizes[i], 1));
  }
  const Value part = subscript(x, subscripts);
  // A slice stops quietly at the end of an axis. The reshape fails instead, and it tells the lengths.
  Lengths lengths = lengths_of(part);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (!sizes[i].is_rest()) lengths[i] = lengths[i].known() ? shared_length(lengths[i], sizes[i]) : sizes[i];
  }
  return reshape(part, lengths);
}

std::vector<Value> split_at(const Value& x, std::int64_t axis, const Lengths& cuts) {
  std::vector<Value> parts;
  for (std::size_t i = 0; i <= cuts.size(); ++i) {
    parts.push_back(slice_axis(x, axis, {i == 0 ? 0 : cuts[i - 1], i == cuts.size() ? Interval::kLast : cuts[i]}));
  }
  return parts;
}

std::vector<Value> split_evenly(const Value& x, std::int64_t axis, std::int64_t count) {
  const std::int64_t length = x.length(axis);
  if (count < 1 || (length != kUnknown && length % count != 0)) {
    refuse("a length of ", length, " does not make ", count, " equal parts");
  }
  x.graph->count_work(count);
  // The reshape checks that the length divides, once the inputs tell it.
  if (length == kUnknown) return unstack(split_axis(x, axis, {count, Length::rest()}), x.axis(axis));
  Lengths cuts;
  for (std::int64_t i = 1; i < count; ++i) cuts.emplace_back(length / count * i);
  return split_at(x, axis, cuts);
}

std::vector<Value> split_by_sizes(const Value& x, std::int64_t axis, const Lengths& sizes) {
  if (sizes.empty()) refuse("it has no parts");
  const std::size_t open = std::ranges::find_if(sizes, &Length::is_rest) - sizes.begin();
  Lengths cuts(sizes.size() - 1, 0);
  Length from_start = 0;
  for (std::size_t i = 0; i < std::min(open, cuts.size()); ++i) {
    from_start = from_start + sizes[i];
    cuts[i] = from_start;
  }
  // The cuts after the open part count from the end, so that the axis's length need not be known.
  Length from_end = 0;
  for (std::size_t i = cuts.size(); i > open; --i) {
    from_end = from_end - sizes[i];
    cuts[i - 1] = from_end == 0 ? Interval::kLast : from_end;
  }
  return split_at(x, axis, cuts);
}

std::vector<Value> unstack(const Value& x, std::int64_t axis) {
  std::vector<Value> parts = split_evenly(x, axis, known_length(x, axis));
  for (Value& part : parts) part = squeeze(part, {axis});
  return parts;
}

Value flip(Value x, const Integers& axes) {
  for (const std::int64_t axis : x.axes(axes)) x = reverse(x, axis);
  return x;
}

Value roll(Value x, const Integers& shifts, const Integers& axes) {
  if (axes.empty() || axes.size() != shifts.size()) refuse("it needs an axis for each shift");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Length length(x, axes[i]);
    if (shifts[i] == 0 || length == 0) continue;
    if (length.known()) {
      const std::int64_t shift = shifts[i] % length.fixed();
      if (shift != 0) x = concatenate({slice_axis(x, axes[i], {-shift}), slice_axis(x, axes[i], {0, -shift})}, axes[i]);
    } else {
      // Either part could turn out to be empty, which no value may be.
      const Value sources = positions(*x.graph, length) + -static_cast<double>(narrow(shifts[i]));
      x = gather(x, binary(BinaryFunction::modulo, sources, x.graph->integers({length}, {})), axes[i], false);
    }
  }
  return x;
}

}  // namespace weightmap::converter::lowering
