#include "converter/src/operators/shape_arithmetic.h"

#include <cmath>

#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering {
namespace {

using schema::BinaryFunction;

bool is_tracked(const Value& value) {
  const std::int64_t count = element_count(value.shape);
  return is_integer(value.dtype) && all_numbers(lengths_of(value)) && count <= kMaxTrackedElements;
}

/// Where `index` lies in the elements of `shape`, to whose last axes it is broadcast.
std::int64_t position_in(const Shape& shape, const Integers& index) {
  std::int64_t position = 0;
  auto at = index.end() - std::ssize(shape);
  for (const std::int64_t length : shape) {
    position = position * length + (length == 1 ? 0 : *at);
    ++at;
  }
  return position;
}

Value follow_each(const Value& result, const std::function<Length(Integers& index)>& element_at) {
  Lengths elements;
  for (std::int64_t position = 0; position < element_count(result.shape); ++position) {
    Integers index(result.shape.size());
    std::int64_t rest = position;
    for (std::size_t axis = index.size(); axis-- > 0; rest /= result.shape[axis])
      index[axis] = rest % result.shape[axis];
    elements.push_back(element_at(index));
  }
  return result.graph->with_elements(result, elements);
}

Length applied(BinaryFunction function, const Length& a, const Length& b) {
  if (function == BinaryFunction::add) return a + b;
  if (function == BinaryFunction::subtract) return a - b;
  if (function == BinaryFunction::multiply) return a * b;
  if (function == BinaryFunction::floor_divide) return floor_divide(a, b);
  if (function == BinaryFunction::modulo) return a - floor_divide(a, b) * b;
  if (function == BinaryFunction::minimum) return minimum(a, b);
  if (function == BinaryFunction::maximum) return maximum(a, b);
  return Length::opaque();
}

/// Whether the scalar `x` is a maximum with a number of at least `bound`. So TensorFlow's bincount fixes its length.
bool is_at_least(const Value& x, const Length& bound) {
  const MutableGraph::Operation* operation = x.graph->producer(x);
  const schema::BinaryT* binary = operation == nullptr ? nullptr : operation->kind.AsBinary();
  if (binary == nullptr || binary->function != BinaryFunction::maximum || x.rank() != 0 || !bound.number())
    return false;
  return std::ranges::any_of(operation->inputs, [&](std::int32_t input) {
    return lengths_in(x.graph->value_of(input)).front().number() >= bound.number();
  });
}

/// Whether it is a product of axes and a positive number, and so positive.
bool is_positive(const Length& length) {
  const Factors factors({length});
  return factors.number.number().value_or(0) > 0 && std::ranges::all_of(factors.others, [](const Length& factor) {
           return factor.term() != nullptr && factor.term()->kind == schema::TermKind::axis;
         });
}

/// Floats that are integers times `numerator` over `denominator`.
struct ScaledIntegers {
  Value integers;
  std::int64_t numerator = 1;
  std::int64_t denominator = 1;
};

std::optional<ScaledIntegers> as_scaled_integers(const Value& x) {
  GraphBuilder& graph = *x.graph;
  const auto cast_source = [&](const Value& value) -> std::optional<Value> {
    const MutableGraph::Operation* cast = graph.producer(value);
    if (cast == nullptr || cast->kind.type != schema::Kind::Cast) return std::nullopt;
    return graph.value_of(cast->inputs.front());
  };
  if (const auto source = cast_source(x)) return ScaledIntegers{*source};
  const MutableGraph::Operation* operation = graph.producer(x);
  const schema::BinaryT* binary = operation == nullptr ? nullptr : operation->kind.AsBinary();
  if (binary == nullptr) return std::nullopt;
  Value scaled = graph.value_of(operation->inputs[0]);
  Value scale = graph.value_of(operation->inputs[1]);
  const bool divides = binary->function == BinaryFunction::divide;
  if (!divides && scaled.constant) std::swap(scaled, scale);
  const auto source = cast_source(scaled);
  if (!source || (!divides && binary->function != BinaryFunction::multiply) || !scale.constant || scale.rank() != 0) {
    return std::nullopt;
  }
  // With few enough bits in the scale, the float arithmetic is exact for any likely length.
  constexpr std::int64_t kSteps = 16;
  const double steps = graph.read(scale).front() * kSteps;
  if (!(steps >= 1 && steps <= kSteps * kSteps * kSteps) || steps != std::trunc(steps)) return std::nullopt;
  const auto whole = static_cast<std::int64_t>(steps);
  return divides ? ScaledIntegers{*source, kSteps, whole} : ScaledIntegers{*source, whole, kSteps};
}

}  // namespace

Lengths lengths_in(const Value& value) {
  if (auto elements = value.graph->elements(value)) return std::move(*elements);
  if (!is_integer(value.dtype)) refuse("an argument that has to hold integers holds ", value.dtype);
  const std::vector<double> numbers = value.graph->read(value);
  return as_lengths({numbers.begin(), numbers.end()});
}

Integers integers_in(const Value& value) {
  Integers all;
  for (const Length& length : lengths_in(value)) all.push_back(length.fixed());
  return all;
}

Value follow_rearrangement(const Value& result, const std::vector<Value>& sources,
                           const std::function<std::size_t(Integers& index)>& locate) {
  if (!is_tracked(result) || !std::ranges::all_of(sources, is_tracked)) return result;
  return follow_each(result, [&](Integers& index) {
    const Value& source = sources[locate(index)];
    return lengths_in(source)[position_in(source.shape, index)];
  });
}

Value follow_reshape(const Value& result, const Value& x) {
  return is_tracked(result) && is_tracked(x) ? result.graph->with_elements(result, lengths_in(x)) : result;
}

Value follow_unary(const Value& result, schema::UnaryFunction function, const Value& x) {
  if (!is_tracked(result)) return result;
  const Lengths elements = lengths_in(x);
  return follow_each(result, [&](Integers& index) {
    const Length& element = elements[position_in(x.shape, index)];
    if (function == schema::UnaryFunction::negate) return element * -1;
    if (function == schema::UnaryFunction::abs) return maximum(element, element * -1);
    return function == schema::UnaryFunction::square ? element * element : Length::opaque();
  });
}

Value follow_binary(const Value& result, BinaryFunction function, const Value& a, const Value& b) {
  if (!is_tracked(result) || !is_tracked(a) || !is_tracked(b)) return result;
  const Lengths left = lengths_in(a);
  const Lengths right = lengths_in(b);
  if (function == BinaryFunction::minimum && result.rank() == 0) {
    if (is_at_least(b, left.front())) return result.graph->with_elements(result, left);
    if (is_at_least(a, right.front())) return result.graph->with_elements(result, right);
  }
  return follow_each(result, [&](Integers& index) {
    return applied(function, left[position_in(a.shape, index)], right[position_in(b.shape, index)]);
  });
}

Value follow_select(const Value& result, const Value& condition, const Value& a, const Value& b) {
  if (!is_tracked(result) || !result.graph->can_read(condition)) return result;
  const std::vector<double> truths = result.graph->read(condition);
  return follow_rearrangement(result, {a, b}, [&](Integers& index) -> std::size_t {
    return truths[position_in(condition.shape, index)] != 0 ? 0 : 1;
  });
}

Value follow_reduction(const Value& result, schema::ReduceFunction function, const Value& x) {
  using R = schema::ReduceFunction;
  if (!is_tracked(result) || !is_tracked(x) || element_count(result.shape) != 1) return result;
  const Lengths elements = lengths_in(x);
  if (function == R::product) return result.graph->with_elements(result, {Factors(elements).product()});
  if (function != R::sum && (elements.empty() || (function != R::minimum && function != R::maximum))) return result;
  Length all = function == R::sum ? 0 : elements.front();
  for (const Length& element : elements) {
    all = function == R::sum ? all + element : function == R::minimum ? minimum(all, element) : maximum(all, element);
  }
  return result.graph->with_elements(result, {all});
}

Value follow_truncation(const Value& result, const Value& x) {
  if (!is_tracked(result) || result.graph->can_read(result)) return result;
  const MutableGraph::Operation* operation = result.graph->producer(x);
  const schema::UnaryT* unary = operation == nullptr ? nullptr : operation->kind.AsUnary();
  const bool rounds_up = unary != nullptr && unary->function == schema::UnaryFunction::ceil;
  const bool rounded = rounds_up || (unary != nullptr && unary->function == schema::UnaryFunction::floor);
  const auto scaled = as_scaled_integers(rounded ? result.graph->value_of(operation->inputs.front()) : x);
  if (!scaled || !is_tracked(scaled->integers)) return result;
  Lengths elements = lengths_in(scaled->integers);
  for (Length& element : elements) {
    // Truncating is rounding down only for what is not negative.
    const bool exact = rounded || is_positive(element) || scaled->numerator % scaled->denominator == 0;
    const Length dividend = element * scaled->numerator + (rounds_up ? scaled->denominator - 1 : 0);
    const Length down = floor_divide(dividend, scaled->denominator);
    const Length up = floor_divide(dividend + (scaled->denominator - 1), scaled->denominator);
    element = exact ? down : maximum(down, minimum(up, 0));
  }
  return result.graph->with_elements(result, elements);
}

}  // namespace weightmap::converter::lowering
