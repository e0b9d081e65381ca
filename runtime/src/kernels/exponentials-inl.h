// The exponential, and the smooth functions that are made of it. All are right for every input: huge, infinite or NaN.
//
// Those that networks spend time in take a dozen or two instructions for a vector. Their polynomials are minimax fits.
#pragma once

#include "runtime/src/kernels/vectors-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

/// Horner's rule, with the highest power's coefficient first.
template <typename... Rest>
HWY_INLINE Vector polynomial(Vector x, float highest, Rest... rest) {
  Vector sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

/// x as n * log(2) + `rest`, where `power` is 2 to the n. For x from -88 to 89, at whose ends that is 0 and infinite.
struct ReducedExponent {
  Vector power;
  Vector rest;

  HWY_INLINE explicit ReducedExponent(Vector x) {
    // Adding this rounds to a whole number, and leaves a float's biased exponent in the lowest bits.
    const Vector rounder = splat(0x1.8p23F + 127);
    const Vector shifted = hn::MulAdd(x, splat(1.44269504F), rounder);
    const Vector n = hn::Sub(shifted, rounder);
    power = hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), shifted)));
    rest = HWY_NATIVE_FMA ? hn::NegMulAdd(n, splat(0.693147181F), x)
                          : hn::NegMulAdd(n, splat(-2.12194440e-4F), hn::NegMulAdd(n, splat(0.693359375F), x));
  }

  [[nodiscard]] HWY_INLINE Vector exp_of_rest() const {
    return polynomial(rest, 0.00829031765F, 0.0418979875F, 0.166676365F, 0.499991491F, 0.999999707F, 1.0F);
  }
};

/// For x of at most 0. It gives 0 in place of a subnormal number.
HWY_INLINE Vector decay(Vector x) {
  const ReducedExponent reduced(at_least(x, splat(-88)));
  return hn::Mul(reduced.power, reduced.exp_of_rest());
}

/// 1 + exp(-x)
HWY_INLINE Vector inverse_of_sigmoid(Vector x) {
  const ReducedExponent reduced(clamp(hn::Neg(x), splat(-88), splat(89)));
  return hn::MulAdd(reduced.power, reduced.exp_of_rest(), splat(1));
}

HWY_INLINE Vector sigmoid(Vector x) { return hn::Div(splat(1), inverse_of_sigmoid(x)); }

/// By way of exp(2x) - 1, which keeps its digits near 0.
HWY_INLINE Vector hyperbolic_tangent(Vector x) {
  const ReducedExponent reduced(clamp(hn::Add(x, x), splat(-20), splat(20)));
  const Vector r = reduced.rest;
  const Vector series = polynomial(r, 0.00138825297F, 0.00836652226F, 0.0416671998F, 0.166665436F, 0.499999982F);
  const Vector less_one =
      hn::MulAdd(reduced.power, hn::MulAdd(hn::Mul(r, r), series, r), hn::Sub(reduced.power, splat(1)));
  return hn::Div(less_one, hn::Add(less_one, splat(2)));
}

/// The normal distribution function. The polynomial is the logarithm of its tail, and has passed -88 at 14.
HWY_INLINE Vector normal_distribution(Vector x) {
  const Vector tail = decay(polynomial(at_most(hn::Abs(x), splat(14)), 1.65395176e-05F, -0.000477814149F,
                                       0.00542283678F, -0.0367559719F, -0.318183336F, -0.797896861F, -0.693147181F));
  return hn::IfThenElse(hn::Lt(x, zeros()), tail, hn::Sub(splat(1), tail));
}

// Highway's function holds only within a range, and drops NaN. Past these bounds the result no longer changes.
HWY_INLINE Vector exponential(Vector x) {
  const Vector result = hn::Exp(kTag, clamp(x, splat(-104), splat(88.72283F)));
  return keep_nan(x, hn::IfThenElse(hn::Gt(x, splat(88.72283F)), splat(kInfinity), result));
}

// Highway's function holds only for positive numbers.
HWY_INLINE Vector natural_logarithm(Vector x) {
  const Vector of_others = hn::IfThenElse(hn::Eq(x, zeros()), splat(-kInfinity), hn::Sqrt(x));  // NaN or infinite.
  return hn::IfThenElse(hn::And(hn::Gt(x, zeros()), hn::Lt(x, splat(kInfinity))), hn::Log(kTag, x), of_others);
}

HWY_INLINE Vector softplus(Vector x) {
  return hn::Add(at_least(x, zeros()), hn::Log1p(kTag, exponential(hn::Neg(hn::Abs(x)))));
}

/// x * tanh(softplus(x)), where the tangent is e * (e + 2) / (e * (e + 2) + 2) with e = exp(x).
HWY_INLINE Vector mish(Vector x) {
  const ReducedExponent reduced(clamp(x, splat(-88), splat(20)));
  const Vector e = hn::Mul(reduced.power, reduced.exp_of_rest());
  const Vector numerator = hn::Mul(e, hn::Add(e, splat(2)));
  return hn::Mul(x, hn::Div(numerator, hn::Add(numerator, splat(2))));
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
