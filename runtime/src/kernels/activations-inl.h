// Functions of one value, right for every input: huge, infinite or NaN.
#pragma once

#include "runtime/src/kernels/exponentials-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

HWY_INLINE Vector hard_sigmoid(Vector x, Vector slope, Vector offset) {
  return clamp(hn::MulAdd(x, slope, offset), zeros(), splat(1));
}

template <typename Function>
HWY_INLINE void map_vectors(const float* input, float* output, Index count, const Function& function) {
  for_vectors(count, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
    store_first(function(load_first(input + start, lanes)), output + start, lanes);
  });
}

/// `result` in the lanes that are `valid`, and the C library's value in the others.
HWY_INLINE Vector mend_lanes(Vector x, hn::Mask<Tag> valid, Vector result, float (*function)(float)) {
  if (HWY_LIKELY(hn::AllTrue(kTag, valid))) return result;
  float lanes[kLanes];
  store(x, lanes);
  std::transform(lanes, lanes + kLanes, lanes, function);
  return hn::IfThenElse(valid, result, load(lanes));
}

/// Highway's sine and cosine hold only within this range.
HWY_INLINE hn::Mask<Tag> is_small_angle(Vector x) { return hn::Le(hn::Abs(x), splat(39000)); }

/// Applies a function to `count` values from each of the `offsets` on.
inline void map_stretches(const Activation& activation, const float* input, float* output,
                          std::span<const Index> offsets, Index count) {
  using Function = schema::UnaryFunction;
  const Vector alpha = splat(activation.alpha);
  const Vector beta = splat(activation.beta);
  const Vector gamma = splat(activation.gamma);
  // For functions that models rarely spend time in, the C library's care is worth more than speed.
  const auto map_scalars = [&](float (*function)(float)) {
    for (const Index offset : offsets)
      std::transform(input + offset, input + offset + count, output + offset, function);
  };
  const auto map_all = [&](const auto& function) WEIGHTMAP_INLINE_LAMBDA {
    for (const Index offset : offsets) map_vectors(input + offset, output + offset, count, function);
  };
#define WEIGHTMAP_MAP(expression) map_all([&]([[maybe_unused]] Vector x) WEIGHTMAP_INLINE_LAMBDA { return expression; })
  switch (activation.function) {
    case Function::identity:
      return WEIGHTMAP_MAP(x);
    case Function::fill:
      return WEIGHTMAP_MAP(alpha);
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
      return WEIGHTMAP_MAP(hn::Div(x, inverse_of_sigmoid(x)));
    case Function::tanh:
      return WEIGHTMAP_MAP(hyperbolic_tangent(x));
    case Function::softplus:
      return WEIGHTMAP_MAP(softplus(x));
    case Function::softsign:
      return WEIGHTMAP_MAP(hn::Div(x, hn::Add(splat(1), hn::Abs(x))));
    case Function::mish:
      return WEIGHTMAP_MAP(mish(x));
    case Function::log_sigmoid:
      return WEIGHTMAP_MAP(hn::Neg(softplus(hn::Neg(x))));
    case Function::gelu:
      return WEIGHTMAP_MAP(hn::Mul(x, normal_distribution(x)));
    case Function::gelu_tanh:  // (1 + tanh(u)) / 2 is sigmoid(2u).
      return WEIGHTMAP_MAP(
          hn::Div(x, inverse_of_sigmoid(hn::Mul(x, polynomial(hn::Mul(x, x), 0.07135481627F, 1.595769122F)))));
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
      return WEIGHTMAP_MAP(natural_logarithm(x));
    case Function::log1p:  // Highway's holds only for finite numbers from 0 on.
      return WEIGHTMAP_MAP(
          mend_lanes(x, hn::And(hn::Ge(x, zeros()), hn::Lt(x, splat(kInfinity))), hn::Log1p(kTag, x), ::log1pf));
    case Function::erf:
      return map_scalars(::erff);
    case Function::sin:
      return WEIGHTMAP_MAP(mend_lanes(x, is_small_angle(x), hn::Sin(kTag, x), ::sinf));
    case Function::cos:
      return WEIGHTMAP_MAP(mend_lanes(x, is_small_angle(x), hn::Cos(kTag, x), ::cosf));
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

inline void unary(const Activation& activation, const float* input, float* output, Index count) {
  map_stretches(activation, input, output, std::array<Index, 1>{}, count);
}

/// The last step of an epilogue, which is too long to repeat inside every kernel.
HWY_INLINE void activate(const Epilogue& epilogue, float* values, std::span<const Index> offsets, Index count) {
  if (epilogue.activation.function != schema::UnaryFunction::identity)
    map_stretches(epilogue.activation, values, values, offsets, count);
}

HWY_INLINE void activate(const Epilogue& epilogue, float* values, Index count) {
  activate(epilogue, values, std::array<Index, 1>{}, count);
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
