#include "converter/src/operators/statistics.h"

#include <limits>

#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

Value standard_deviation(const Value& x, const Integers& axes, KeepDims keep) {
  return unary(variance(x, axes, keep), UnaryFunction::sqrt);
}

Value manhattan_norm(const Value& x, const Integers& axes, KeepDims keep) {
  return reduce(ReduceFunction::sum, unary(as_float(x), UnaryFunction::abs), axes, keep);
}

Value euclidean_norm(const Value& x, const Integers& axes, KeepDims keep) {
  return unary(reduce(ReduceFunction::sum, unary(as_float(x), UnaryFunction::square), axes, keep), UnaryFunction::sqrt);
}

Value log_sum_exp(const Value& x, const Integers& axes, KeepDims keep) {
  constexpr double kLargest = std::numeric_limits<float>::max();  // An infinite shift would give NaN.
  const Value shift = clip(reduce(ReduceFunction::maximum, x, axes, KeepDims::yes), -kLargest, kLargest);
  const Value sum = reduce(ReduceFunction::sum, unary(x - shift, UnaryFunction::exp), axes, KeepDims::yes);
  const Value y = unary(sum, UnaryFunction::log) + shift;
  return keep == KeepDims::yes ? y : squeeze(y, axes);
}

}  // namespace weightmap::converter::lowering
