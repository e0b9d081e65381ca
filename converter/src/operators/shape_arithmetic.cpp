#include "converter/src/operators/shape_arithmetic.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering {
namespace {

using schema::BinaryFunction;

bool is_tracked(const Value& value) {
  const std::int64_t count = element_count(value.shape);
  return is_integer(value.dtype) && !value.ragged && all_numbers(lengths_of(value)) && count <= kMaxTrackedElements;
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

/// A number that `length` is never below, if its expression shows one. No axis is empty.
std::optional<std::int64_t> lower_bound_of(const Length& length) {
  using schema::TermKind;
  const Length::Term* term = length.term();
  if (term == nullptr) return length.number();
  if (term->kind == TermKind::axis) return 1;
  const auto left = lower_bound_of(term->left);
  const auto right = lower_bound_of(term->right);
  if (term->kind == TermKind::maximum) return std::max(left, right);
  if (!left || !right || term->kind == TermKind::subtract) return std::nullopt;
  if (term->kind == TermKind::multiply && (left < 0 || right < 0)) return std::nullopt;
  if (term->kind == TermKind::floor_divide && term->right.number().value_or(0) <= 0) return std::nullopt;
  return Length::combine(term->kind, *left, *right).number();
}

bool is_never_negative(const Length& length) { return lower_bound_of(length).value_or(-1) >= 0; }

/// 1 where `a` is below `b`, and otherwise 0.
Length one_if_below(const Length& a, const Length& b) {
  if (is_never_negative(a - b)) return 0;
  return is_never_negative(b - a - 1) ? 1 : minimum(maximum(b - a, 0), 1);
}

/// 1 or 0, for a comparison of two scalars that shapes decide. Opaque for any other condition.
Length truth_of(const Value& condition) {
  GraphBuilder& graph = *condition.graph;
  const MutableGraph::Operation* operation = graph.producer(condition);
  if (condition.rank() != 0 || operation == nullptr || operation->kind.AsBinary() == nullptr) return Length::opaque();
  const BinaryFunction function = operation->kind.AsBinary()->function;
  const Value left = graph.value_of(operation->inputs[0]);
  const Value right = graph.value_of(operation->inputs[1]);
  if (!is_tracked(left) || !is_tracked(right)) return Length::opaque();
  Length below = one_if_below(lengths_in(left).front(), lengths_in(right).front());
  Length above = one_if_below(lengths_in(right).front(), lengths_in(left).front());
  if (function == BinaryFunction::less) return below;
  if (function == BinaryFunction::greater) return above;
  if (function == BinaryFunction::less_equal) return 1 - above;
  if (function == BinaryFunction::greater_equal) return 1 - below;
  if (function == BinaryFunction::not_equal) return below + above;
  return function == BinaryFunction::equal ? 1 - (below + above) : Length::opaque();
}

/// Floats that shapes decide. One numerator stands for all elements.
struct Fractions {
  Lengths numerators;
  std::int64_t denominator = 1;
};

// With few enough steps, and bits in each constant, the float arithmetic is exact for any likely length.
constexpr int kMostFloatSteps = 3;
constexpr std::int64_t kFinestFraction = 16;
constexpr std::int64_t kLargestFactor = 256;

std::optional<Fractions> constant_fraction(const Value& x) {
  if (x.rank() != 0) return std::nullopt;
  const double steps = x.graph->read(x).front() * kFinestFraction;
  if (!(std::abs(steps) <= kFinestFraction * kLargestFactor) || steps != std::trunc(steps)) return std::nullopt;
  const auto whole = static_cast<std::int64_t>(steps);
  const std::int64_t common = std::gcd(whole, kFinestFraction);
  return Fractions{{whole / common}, kFinestFraction / common};
}

std::optional<Fractions> as_fractions(const Value& x, int steps_left) {
  GraphBuilder& graph = *x.graph;
  if (x.constant) return constant_fraction(x);
  if (graph.producer(x) == nullptr) return std::nullopt;
  const MutableGraph::Operation operation = *graph.producer(x);
  if (operation.kind.type == schema::Kind::Cast) {
    const Value source = graph.value_of(operation.inputs.front());
    return is_tracked(source) ? std::optional(Fractions{lengths_in(source)}) : std::nullopt;
  }
  if (operation.kind.AsBinary() == nullptr || steps_left == 0) return std::nullopt;
  const Value left = graph.value_of(operation.inputs[0]);
  const Value right = graph.value_of(operation.inputs[1]);
  // Any other denominator has been rounded, which only the last step may do.
  const auto exact = [&](const Value& operand) -> std::optional<Fractions> {
    if (operand.rank() != 0 && operand.shape != x.shape) return std::nullopt;
    auto found = as_fractions(operand, steps_left - 1);
    return found && std::has_single_bit(static_cast<std::uint64_t>(found->denominator)) ? found : std::nullopt;
  };
  const auto a = exact(left);
  const auto b = exact(right);
  if (!a || !b || a->numerators.empty() || b->numerators.empty()) return std::nullopt;
  const BinaryFunction function = operation.kind.AsBinary()->function;
  const std::int64_t divisor = right.constant ? b->numerators.front().fixed() : 0;
  const bool divides = function == BinaryFunction::divide && divisor > 0;
  const bool scales = function == BinaryFunction::multiply && (left.constant || right.constant);
  if (!divides && !scales && function != BinaryFunction::add && function != BinaryFunction::subtract)
    return std::nullopt;
  Fractions result{{}, a->denominator * (divides ? divisor : b->denominator)};
  for (std::size_t i = 0; i < std::max(a->numerators.size(), b->numerators.size()); ++i) {
    const Length& first = a->numerators[i % a->numerators.size()];
    const Length& second = b->numerators[i % b->numerators.size()];
    result.numerators.push_back(divides  ? first * b->denominator
                                : scales ? first * second
                                         : applied(function, first * b->denominator, second * a->denominator));
  }
  return result.denominator <= kFinestFraction * kLargestFactor ? std::optional(result) : std::nullopt;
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
  if (!is_tracked(result) || !is_tracked(a) || !is_tracked(b)) return result;
  if (!result.graph->can_read(condition)) {
    const Length truth = truth_of(condition);
    return follow_each(result, [&](Integers& index) {
      const Length first = lengths_in(a)[position_in(a.shape, index)];
      const Length second = lengths_in(b)[position_in(b.shape, index)];
      if (truth.number()) return truth == 1 ? first : second;
      // In a shape, -1 is no length, and an expression must not hide it.
      return first.is_rest() || second.is_rest() ? Length::opaque() : second + truth * (first - second);
    });
  }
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
  const auto fractions = as_fractions(rounded ? result.graph->value_of(operation->inputs.front()) : x, kMostFloatSteps);
  if (!fractions) return result;
  const std::int64_t denominator = fractions->denominator;
  Lengths elements = fractions->numerators;
  for (Length& element : elements) {
    // Truncating is rounding down only for what is not negative.
    const bool exact = rounded || denominator == 1 || is_never_negative(element);
    const Length dividend = element + (rounds_up ? denominator - 1 : 0);
    const Length down = floor_divide(dividend, denominator);
    const Length up = floor_divide(dividend + (denominator - 1), denominator);
    element = exact ? down : maximum(down, minimum(up, 0));
  }
  return result.graph->with_elements(result, elements);
}

}  // namespace weightmap::converter::lowering
