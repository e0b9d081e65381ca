#include "converter/src/frontends/tensorflow/loops/columns.h"

#include <algorithm>

#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering::tf {
namespace {

constexpr int kMostLookedThrough = 16;

std::int64_t width_of(const Value& value) { return value.rank() == 0 ? 1 : value.shape.back(); }

// Where a Slice that only takes a range of the last axis starts.
std::optional<std::int64_t> first_sliced_column(const MutableGraph::Operation& slice, const Value& source) {
  const std::vector<schema::Interval>& intervals = slice.kind.AsSlice()->intervals;
  for (std::size_t axis = 0; axis < intervals.size(); ++axis) {
    const bool whole = slice.lengths[2 * axis] == 0 && slice.lengths[2 * axis + 1] == Interval::kLast;
    if (intervals[axis].step() != 1 || (!whole && axis + 1 < intervals.size())) return std::nullopt;
  }
  const std::optional<std::int64_t> start = slice.lengths[slice.lengths.size() - 2].number();
  const std::int64_t width = width_of(source);
  if (!start || width == kUnknown) return std::nullopt;
  return std::clamp<std::int64_t>(*start < 0 ? *start + width : *start, 0, width);
}

// Dropout that keeps everything leaves a product with 1 or, up to TensorFlow 1.12, a quotient by 1.
std::optional<Value> without_ones(const Value& product) {
  if (const auto parts = inputs_of(product, BinaryFunction::divide)) {
    const auto& [dividend, divisor] = *parts;
    if (dividend.dtype == product.dtype && dividend.shape == product.shape && is_filled_with(divisor, 1))
      return dividend;
  }
  const auto factors = inputs_of(product, BinaryFunction::multiply);
  for (std::size_t i = 0; factors && i < 2; ++i) {
    const Value& other = (*factors)[1 - i];
    if (other.shape == product.shape && is_filled_with((*factors)[i], 1)) return other;
  }
  return std::nullopt;
}

}  // namespace

const MutableGraph::Operation* made_by(const Value& value, schema::Kind kind) {
  const MutableGraph::Operation* operation = value.graph->producer(value);
  return operation != nullptr && operation->kind.type == kind ? operation : nullptr;
}

std::optional<std::array<Value, 2>> inputs_of(const Value& value, BinaryFunction function) {
  const MutableGraph::Operation* operation = made_by(value, schema::Kind::Binary);
  if (operation == nullptr || operation->kind.AsBinary()->function != function) return std::nullopt;
  return std::array{value.graph->value_of(operation->inputs[0]), value.graph->value_of(operation->inputs[1])};
}

bool is_filled_with(const Value& value, double element) {
  constexpr std::int64_t kMostRead = 1 << 20;
  Value source = value;
  for (int steps = 0; steps < kMostLookedThrough; ++steps) {
    const MutableGraph::Operation* operation = made_by(source, schema::Kind::Tile);
    if (operation == nullptr) operation = made_by(source, schema::Kind::Reshape);
    // Keras before 2.3 sums zeros of the input's shape to get a state with its batch size.
    if (operation == nullptr && element == 0) operation = made_by(source, schema::Kind::Reduce);
    if (operation == nullptr) break;
    source = value.graph->value_of(operation->inputs.front());
  }
  if (!source.constant || element_count(source.shape) > kMostRead) return false;
  return std::ranges::all_of(value.graph->read(source), [&](double each) { return each == element; });
}

std::optional<Comparison> comparison_in(const Value& value) {
  using B = BinaryFunction;
  for (const B function : {B::less, B::greater_equal, B::greater, B::less_equal}) {
    const auto sides = inputs_of(value, function);
    if (!sides) continue;
    const std::size_t left = function == B::less || function == B::greater_equal ? 0 : 1;
    return Comparison{(*sides)[left], (*sides)[1 - left], function == B::less || function == B::greater};
  }
  return std::nullopt;
}

Columns::Columns(Value whole, std::int64_t first_column, std::int64_t column_count)
    : value(std::move(whole)), first(first_column), count(column_count) {
  for (int steps = 0; steps < kMostLookedThrough && count > 0; ++steps) {
    if (const MutableGraph::Operation* slice = made_by(value, schema::Kind::Slice)) {
      Value source = value.graph->value_of(slice->inputs.front());
      const std::optional<std::int64_t> start = first_sliced_column(*slice, source);
      if (!start) return;
      first += *start;
      value = std::move(source);
    } else if (std::optional<Value> factor = without_ones(value)) {
      value = std::move(*factor);
    } else {
      return;
    }
  }
}

Columns::Columns(const Value& whole) : Columns(whole, 0, width_of(whole)) {}

bool Columns::is_whole() const { return first == 0 && count == width_of(value); }

Value Columns::sliced() const { return is_whole() ? value : slice_axis(value, -1, {first, first + count}); }

bool Columns::operator==(const Columns& other) const {
  return value.id == other.value.id && first == other.first && count == other.count;
}

std::optional<ColumnPair> operands_of(const Columns& result, BinaryFunction function) {
  const auto inputs = inputs_of(result.value, function);
  if (!inputs || width_of((*inputs)[0]) == kUnknown || width_of((*inputs)[1]) == kUnknown) return std::nullopt;
  const auto range_of = [&](const Value& input) {
    return width_of(input) == width_of(result.value) ? Columns(input, result.first, result.count) : Columns(input);
  };
  return ColumnPair{range_of((*inputs)[0]), range_of((*inputs)[1])};
}

std::vector<ColumnPair> either_way(const Columns& result, BinaryFunction function) {
  const std::optional<ColumnPair> pair = operands_of(result, function);
  if (!pair) return {};
  return {*pair, ColumnPair{(*pair)[1], (*pair)[0]}};
}

std::optional<double> scalar_in(const Columns& columns) {
  if (!columns.value.constant || columns.value.rank() != 0) return std::nullopt;
  return columns.value.graph->read(columns.value).front();
}

bool is_constant_row(const Columns& columns) {
  const Value& value = columns.value;
  return value.constant && value.dtype == DType::f32 && value.rank() > 0 &&
         element_count(value.shape) == width_of(value);
}

}  // namespace weightmap::converter::lowering::tf
