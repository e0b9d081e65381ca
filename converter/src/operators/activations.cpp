#include "converter/src/operators/activations.h"

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

using F = UnaryFunction;

Unary relu(double negative_slope, double max_value, double threshold) {
  if (max_value < 0 || (threshold < 0 && max_value != kInfinity)) refuse("it has a negative limit or threshold");
  if (negative_slope == 0 && threshold == 0) return {F::clip, 0, max_value};
  return {F::leaky_relu, negative_slope, max_value, threshold};
}

Value tanh_shrink(const Value& x) { return x - unary(x, F::tanh); }
Value soft_shrink(const Value& x) { return x - clip(x, -0.5, 0.5); }
Value hard_shrink(const Value& x) { return zero_unless(binary(BinaryFunction::greater, unary(x, F::abs), 0.5), x); }
Value squareplus(const Value& x) { return (unary(unary(x, F::square) + 4, F::sqrt) + x) * 0.5; }

Value sparse_plus(const Value& x) {
  const Value parabola = unary(clip(x, -1, 1) + 1, F::square) * 0.25;
  return select(binary(BinaryFunction::less, x, 1), parabola, x);
}

Value glu(const Value& x) {
  const std::int64_t half = x.length(-1) / 2;
  if (half * 2 != x.length(-1)) refuse("glu needs a last axis of known, even length");
  const Value gate = unary(slice_axis(x, -1, {half}), F::sigmoid);
  return slice_axis(x, -1, {0, half}) * gate;
}

// Comparing all pairs gives each element's rank and the sum down to it without a sort.
Value sparsemax(const Value& x) {
  const Value own = expand(x, -1);
  const Value others = expand(x, -2);
  const Value places = positions(*x.graph, Length(x, x.rank() - 1));
  const Value wins_tie = binary(BinaryFunction::greater_equal, expand(places, -1), places);
  const Value won_tie = logical_and(binary(BinaryFunction::equal, own, others), wins_tie);
  const Value in_top = logical_or(binary(BinaryFunction::less, own, others), won_tie);
  const Value sums = reduce(ReduceFunction::sum, zero_unless(in_top, others), {-1});
  const Value ranks = reduce(ReduceFunction::sum, as_float(in_top), {-1});
  const Value support = binary(BinaryFunction::greater, x, (sums + -1) / ranks);
  // Keras adds up all the running sums of the support, where the published function takes only the last.
  const Value total = reduce(ReduceFunction::sum, zero_unless(support, sums), {-1}, KeepDims::yes) + -1;
  return clip(x - total / reduce(ReduceFunction::sum, as_float(support), {-1}, KeepDims::yes), 0, kInfinity);
}

}  // namespace weightmap::converter::lowering
