// Complex values. The graph holds one as floats with a last axis of 2; arithmetic works on the two parts.
#pragma once

#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering {

struct Complex {
  Value real;
  Value imaginary;

  static Complex from_pairs(const Value& pairs);
  /// The parts are broadcast to one shape.
  [[nodiscard]] Value pairs() const;
};

Complex operator*(const Complex& a, const Complex& b);
Complex operator/(const Complex& a, const Complex& b);
Complex conjugate(const Complex& z);
Complex exponential(const Complex& z);
Value squared_magnitude(const Complex& z);
Value magnitude(const Complex& z);
Value angle(const Complex& z);

}  // namespace weightmap::converter::lowering
