#include "converter/src/frontends/tensorflow/loops/sequence.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/loops/columns.h"
#include "converter/src/frontends/tensorflow/loops/tensor_list.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/shape_arithmetic.h"

namespace weightmap::converter::lowering::tf {
namespace {

using schema::Kind;

std::optional<Value> first_input_of(const Value& result, Kind kind) {
  const MutableGraph::Operation* operation = made_by(result, kind);
  if (operation == nullptr) return std::nullopt;
  return result.graph->value_of(operation->inputs.front());
}

// What `result` is the reverse of, along that axis alone.
std::optional<Value> unreversed(const Value& result, std::int64_t reversed_axis) {
  const MutableGraph::Operation* slice = made_by(result, Kind::Slice);
  for (std::int64_t axis = 0; slice != nullptr && axis < result.rank(); ++axis) {
    const Interval expected = axis == reversed_axis ? Interval{Interval::kLast, Interval::kFirst, -1} : Interval();
    if (slice->lengths[2 * axis] != expected.start || slice->lengths[2 * axis + 1] != expected.stop ||
        slice->kind.AsSlice()->intervals[axis].step() != expected.step) {
      return std::nullopt;
    }
  }
  return first_input_of(result, Kind::Slice);
}

// The value that `item` is gathered from at the step's number, and the axis.
std::optional<std::pair<Value, std::int64_t>> gathered_from(const Trial& trial, const Value& item) {
  const MutableGraph::Operation* gather = made_by(item, Kind::Gather);
  if (gather == nullptr || !trial.is_counter(item.graph->value_of(gather->inputs[1]))) return std::nullopt;
  const Value whole = item.graph->value_of(gather->inputs[0]);
  if (!trial.is_outside(whole)) return std::nullopt;
  return std::pair(whole, std::int64_t{gather->kind.AsGather()->axis});
}

// A condition with one entry for each row, as [batch] or [batch, 1].
std::optional<Value> row_condition(Value condition) {
  if (condition.rank() != 2) return std::nullopt;
  if (const MutableGraph::Operation* tile = made_by(condition, Kind::Tile); tile != nullptr && tile->lengths[0] == 1) {
    condition = condition.graph->value_of(tile->inputs.front());
  }
  if (condition.length(1) != 1) return std::nullopt;
  const std::optional<Value> vector = first_input_of(condition, Kind::Reshape);
  return vector && vector->rank() == 1 ? *vector : condition;
}

// The lengths of which `bound` is the largest or, as dynamic_rnn has it, the larger of that and a number.
std::optional<Value> lengths_under(const Trial& trial, const Value& bound) {
  const auto larger_of = inputs_of(bound, BinaryFunction::maximum);
  for (const Value& part : larger_of.value_or(std::array{bound, bound})) {
    const MutableGraph::Operation* reduce = made_by(part, Kind::Reduce);
    if (reduce == nullptr || reduce->kind.AsReduce()->function != ReduceFunction::maximum) continue;
    Value lengths = bound.graph->value_of(reduce->inputs.front());
    if (trial.is_outside(lengths)) return lengths;
  }
  return std::nullopt;
}

}  // namespace

Value Sequence::in_order_of_reading() const { return reversed ? reverse(steps, 1) : steps; }

Sequence as_sequence(Value whole, std::int64_t step_axis) {
  if (const std::optional<Value> source = unreversed(whole, step_axis)) return {move_axis(*source, step_axis, 1), true};
  whole = move_axis(whole, step_axis, 1);
  const std::optional<Value> source = unreversed(whole, 1);
  return {source.value_or(whole), source.has_value()};
}

std::optional<Sequence> sequence_behind(const Trial& trial, const Value& item) {
  const auto source = gathered_from(trial, item);
  if (!source || item.rank() != 2 || item.dtype != DType::f32) return std::nullopt;
  return as_sequence(source->first, source->second);
}

Sequence StepMask::sequence(const Length& steps) const {
  if (!step_axis) {
    const Value numbers = positions(*source.graph, steps);
    return {binary(BinaryFunction::less, numbers, source.rank() == 1 ? expand(source, 1) : source)};
  }
  Sequence mask = as_sequence(source, *step_axis);
  if (mask.steps.rank() == 3) mask.steps = squeeze(mask.steps, {2});
  return mask;
}

std::optional<MaskedChoice> masked_choice_in(const Trial& trial, const Value& result) {
  const MutableGraph::Operation* select = made_by(result, Kind::Select);
  if (select == nullptr) return std::nullopt;
  const Value if_true = result.graph->value_of(select->inputs[1]);
  const Value if_false = result.graph->value_of(select->inputs[2]);
  const std::optional<Value> condition = row_condition(result.graph->value_of(select->inputs[0]));
  if (!condition) return std::nullopt;
  if (const auto source = gathered_from(trial, *condition)) {
    return MaskedChoice{{source->first, source->second}, if_true, if_false};
  }
  const std::optional<Comparison> less = comparison_in(*condition);
  if (!less || !trial.is_counter(less->left) || !trial.is_outside(less->right) || !is_integer(less->right.dtype)) {
    return std::nullopt;
  }
  const StepMask mask{less->right, std::nullopt};
  return less->holds_if_less ? MaskedChoice{mask, if_true, if_false} : MaskedChoice{mask, if_false, if_true};
}

std::optional<LoopExtent> extent_of(const Trial& trial, const Length& steps) {
  constexpr std::size_t kMostBounds = 32;
  LoopExtent extent;
  bool ends_with_sequence = false;
  std::vector<Value> bounds = trial.bounds;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    const Length bound = lengths_in(bounds[i]).front();
    if (declared_equal(bound, steps)) {
      ends_with_sequence = true;
    } else if (bound.known() && steps.known()) {
      if (bound.fixed() < steps.fixed()) return std::nullopt;
    } else if (const auto both = inputs_of(bounds[i], BinaryFunction::minimum); both && bounds.size() < kMostBounds) {
      bounds.insert(bounds.end(), both->begin(), both->end());
    } else if (const std::optional<Value> lengths = lengths_under(trial, bounds[i]); lengths && !extent.stops_after) {
      extent.stops_after = StepMask{*lengths, std::nullopt};
    } else {
      return std::nullopt;
    }
  }
  return ends_with_sequence ? std::optional(extent) : std::nullopt;
}

}  // namespace weightmap::converter::lowering::tf
