#include "converter/src/operators/complex.h"

#include "converter/src/graph/builder.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

Complex Complex::from_pairs(const Value& pairs) {
  // Parts that were only just joined are taken as they were, so that a chain of arithmetic interleaves nothing.
  const MutableGraph::Operation* producer = pairs.graph->producer(pairs);
  const schema::ConcatT* joining = producer != nullptr ? producer->kind.AsConcat() : nullptr;
  if (joining != nullptr && joining->axis == pairs.rank() - 1 && producer->inputs.size() == 2) {
    const Value real = pairs.graph->value_of(producer->inputs[0]);
    const Value imaginary = pairs.graph->value_of(producer->inputs[1]);
    return {squeeze(real, {-1}), squeeze(imaginary, {-1})};
  }
  return {squeeze(slice_axis(pairs, -1, {0, 1}), {-1}), squeeze(slice_axis(pairs, -1, {1, 2}), {-1})};
}

Value Complex::pairs() const {
  const Lengths lengths = broadcast(lengths_of(real), lengths_of(imaginary));
  const auto column = [&](const Value& part, const Value& other) {
    return expand(lengths_of(part) == lengths ? part : select(filled_like(other, 1), part, part), -1);
  };
  return concatenate({column(real, imaginary), column(imaginary, real)}, -1);
}

Complex operator*(const Complex& a, const Complex& b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

Complex operator/(const Complex& a, const Complex& b) {
  // Scaled by the divisor's larger part, whose square could otherwise overflow or vanish.
  const Value scale =
      binary(BinaryFunction::maximum, unary(b.real, UnaryFunction::abs), unary(b.imaginary, UnaryFunction::abs));
  const Complex unit{b.real / scale, b.imaginary / scale};
  const Complex product = a * conjugate(unit);
  const Value divisor = squared_magnitude(unit) * scale;
  return {product.real / divisor, product.imaginary / divisor};
}

Complex conjugate(const Complex& z) { return {z.real, unary(z.imaginary, UnaryFunction::negate)}; }

Complex exponential(const Complex& z) {
  const Value radius = unary(z.real, UnaryFunction::exp);
  return {radius * unary(z.imaginary, UnaryFunction::cos), radius * unary(z.imaginary, UnaryFunction::sin)};
}

Value squared_magnitude(const Complex& z) { return z.real * z.real + z.imaginary * z.imaginary; }

Value magnitude(const Complex& z) { return unary(squared_magnitude(z), UnaryFunction::sqrt); }

Value angle(const Complex& z) { return binary(BinaryFunction::atan2, z.imaginary, z.real); }

}  // namespace weightmap::converter::lowering
