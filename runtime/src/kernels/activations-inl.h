// Functions of one value, right for every input: huge, infinite or NaN.
#pragma once

#include "runtime/src/kernels/vectors-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

// Highway's functions hold only within a range, and drop NaN. Past these bounds the results no longer change.
HWY_INLINE Vector exponential(Vector x) {
  const Vector result = hn::Exp(kTag, clamp(x, splat(-104), splat(88.72283F)));
  return keep_nan(x, hn::IfThenElse(hn::Gt(x, splat(88.72283F)), splat(kInfinity), result));
}

HWY_INLINE Vector hyperbolic_tangent(Vector x) { return keep_nan(x, hn::Tanh(kTag, clamp(x, splat(-10), splat(10)))); }

HWY_INLINE Vector sigmoid(Vector x) { return hn::Div(splat(1), hn::Add(splat(1), exponential(hn::Neg(x)))); }

HWY_INLINE Vector softplus(Vector x) {
  return hn::Add(at_least(x, zeros()), hn::Log1p(kTag, exponential(hn::Neg(hn::Abs(x)))));
}

HWY_INLINE Vector hard_sigmoid(Vector x, Vector slope, Vector offset) {
  return clamp(hn::MulAdd(x, slope, offset), zeros(), splat(1));
}

// The normal distribution function, by Abramowitz and Stegun's formula 7.1.26 for erfc (error under 1.5e-7).
HWY_INLINE Vector normal_distribution(Vector x) {
  const Vector z = hn::Mul(hn::Abs(x), splat(0.70710678F));
  const Vector t = hn::Div(splat(1), hn::MulAdd(z, splat(0.3275911F), splat(1)));
  Vector series = splat(1.061405429F);
  for (const float coefficient : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    series = hn::MulAdd(series, t, splat(coefficient));
  }
  const Vector tail = hn::Mul(hn::Mul(series, hn::Mul(t, splat(0.5F))), exponential(hn::Neg(hn::Mul(z, z))));
  return hn::IfThenElse(hn::Lt(x, zeros()), tail, hn::Sub(splat(1), tail));
}

template <typename Function>
HWY_INLINE void map_vectors(const float* input, float* output, Index count, const Function& function) {
  for (Index start = 0; start < count; start += kLanes) {
    const Index lanes = std::min(kLanes, count - start);
    store_first(function(load_first(input + start, lanes)), output + start, lanes);
  }
}

inline void unary(const Activation& activation, const float* input, float* output, Index count) {
  using Function = schema::UnaryFunction;
  const Vector alpha = splat(activation.alpha);
  const Vector beta = splat(activation.beta);
  const Vector gamma = splat(activation.gamma);
  // For functions that models rarely spend time in, the C library's care is worth more than speed.
  const auto map_scalars = [&](float (*function)(float)) { std::transform(input, input + count, output, function); };
#define WEIGHTMAP_MAP(expression) \
  map_vectors(input, output, count, [&](Vector x) WEIGHTMAP_INLINE_LAMBDA { return expression; })
  switch (activation.function) {
    case Function::identity:
      if (input != output) std::copy_n(input, count, output);
      return;
    case Function::fill:
      std::fill_n(output, count, activation.alpha);
      return;
    case Function::clip:
      return WEIGHTMAP_MAP(clamp(x, alpha, beta));
    case Function::leaky_relu:
      // A slope of 0 must give 0 at minus infinity too.
      if (activation.alpha == 0) return WEIGHTMAP_MAP(hn::IfThenZeroElse(hn::Le(x, gamma), at_most(x, beta)));
      return WEIGHTMAP_MAP(hn::IfThenElse(hn::Gt(x, gamma), at_most(x, beta), hn::Mul(alpha, hn::Sub(x, gamma))));
    case Function::elu:
      return WEIGHTMAP_MAP(hn::Mul(
          beta, hn::IfThenElse(hn::Le(x, zeros()),
                               hn::Mul(alpha, hn::Expm1(kTag, clamp(hn::Div(x, gamma), splat(-20), splat(88)))), x)));
    case Function::sigmoid:
      return WEIGHTMAP_MAP(sigmoid(x));
    case Function::hard_sigmoid:
      return WEIGHTMAP_MAP(hard_sigmoid(x, alpha, beta));
    case Function::hard_silu:
      return WEIGHTMAP_MAP(hn::Mul(x, hard_sigmoid(x, alpha, beta)));
    case Function::silu:
      return WEIGHTMAP_MAP(hn::Div(x, hn::Add(splat(1), exponential(hn::Neg(x)))));
    case Function::tanh:
      return WEIGHTMAP_MAP(hyperbolic_tangent(x));
    case Function::softplus:
      return WEIGHTMAP_MAP(softplus(x));
    case Function::softsign:
      return WEIGHTMAP_MAP(hn::Div(x, hn::Add(splat(1), hn::Abs(x))));
    case Function::mish:
      return WEIGHTMAP_MAP(hn::Mul(x, hyperbolic_tangent(softplus(x))));
    case Function::log_sigmoid:
      return WEIGHTMAP_MAP(hn::Neg(softplus(hn::Neg(x))));
    case Function::gelu:
      return WEIGHTMAP_MAP(hn::Mul(x, normal_distribution(x)));
    case Function::gelu_tanh:  // (1 + tanh(u)) / 2 is sigmoid(2u).
      return WEIGHTMAP_MAP(
          hn::Mul(x, sigmoid(hn::Mul(x, hn::MulAdd(hn::Mul(x, x), splat(0.07135481627F), splat(1.595769122F))))));
    case Function::exp:
      return WEIGHTMAP_MAP(exponential(x));
    case Function::sqrt:
      return WEIGHTMAP_MAP(hn::Sqrt(x));
    case Function::rsqrt:
      return WEIGHTMAP_MAP(hn::Div(splat(1), hn::Sqrt(x)));
    case Function::reciprocal:
      return WEIGHTMAP_MAP(hn::Div(splat(1), x));
    case Function::floor:
      return WEIGHTMAP_MAP(hn::Floor(x));
    case Function::ceil:
      return WEIGHTMAP_MAP(hn::Ceil(x));
    case Function::round:
      return WEIGHTMAP_MAP(hn::Round(x));
    case Function::negate:
      return WEIGHTMAP_MAP(hn::Neg(x));
    case Function::abs:
      return WEIGHTMAP_MAP(hn::Abs(x));
    case Function::square:
      return WEIGHTMAP_MAP(hn::Mul(x, x));
    case Function::sign:
      return WEIGHTMAP_MAP(hn::IfThenElse(hn::Gt(hn::Abs(x), zeros()), hn::CopySign(splat(1), x), x));
    case Function::expm1:
      return map_scalars(::expm1f);
    case Function::log:
      return map_scalars(::logf);
    case Function::log1p:
      return map_scalars(::log1pf);
    case Function::erf:
      return map_scalars(::erff);
    case Function::sin:
      return map_scalars(::sinf);
    case Function::cos:
      return map_scalars(::cosf);
    case Function::erfc:
      return map_scalars(::erfcf);
    case Function::tan:
      return map_scalars(::tanf);
    case Function::atan:
      return map_scalars(::atanf);
    case Function::asin:
      return map_scalars(::asinf);
    case Function::acos:
      return map_scalars(::acosf);
    case Function::sinh:
      return map_scalars(::sinhf);
    case Function::cosh:
      return map_scalars(::coshf);
    case Function::asinh:
      return map_scalars(::asinhf);
    case Function::acosh:
      return map_scalars(::acoshf);
    case Function::atanh:
      return map_scalars(::atanhf);
  }
#undef WEIGHTMAP_MAP
}

/// The last step of an epilogue, which is too long to repeat inside every kernel.
HWY_INLINE void activate(const Epilogue& epilogue, float* values, Index count) {
  if (epilogue.activation.function != schema::UnaryFunction::identity)
    unary(epilogue.activation, values, values, count);
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
