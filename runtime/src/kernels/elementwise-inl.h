// Functions of several values.
#pragma once

#include "runtime/src/kernels/vectors-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

template <typename Function>
HWY_INLINE void combine_vectors(Operand a, Operand b, float* output, Index rows, Index columns,
                                const Function& function) {
  for (Index row = 0; row < rows; ++row, output += columns) {
    const float* left = a.data + row * a.row_stride;
    const float* right = b.data + row * b.row_stride;
    for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      const Vector x = a.step == 0 ? splat(*left) : load_first(left + start, lanes);
      const Vector y = b.step == 0 ? splat(*right) : load_first(right + start, lanes);
      store_first(function(x, y), output + start, lanes);
    });
  }
}

inline void combine_scalars(Operand a, Operand b, float* output, Index rows, Index columns,
                            float (*function)(float, float)) {
  for (Index row = 0; row < rows; ++row) {
    for (Index i = 0; i < columns; ++i) {
      *output++ = function(a.data[row * a.row_stride + i * a.step], b.data[row * b.row_stride + i * b.step]);
    }
  }
}

inline float floor_modulo(float x, float y) {
  const float rest = std::fmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

inline void binary(schema::BinaryFunction function, Operand a, Operand b, float* output, Index rows, Index columns) {
  using Function = schema::BinaryFunction;
  const Vector one = splat(1);
#define WEIGHTMAP_COMBINE(expression) \
  combine_vectors(a, b, output, rows, columns, [&](Vector x, Vector y) WEIGHTMAP_INLINE_LAMBDA { return expression; })
  switch (function) {
    case Function::add:
      return WEIGHTMAP_COMBINE(hn::Add(x, y));
    case Function::subtract:
      return WEIGHTMAP_COMBINE(hn::Sub(x, y));
    case Function::multiply:
      return WEIGHTMAP_COMBINE(hn::Mul(x, y));
    case Function::divide:
      return WEIGHTMAP_COMBINE(hn::Div(x, y));
    case Function::minimum:
      return WEIGHTMAP_COMBINE(smaller(x, y));
    case Function::maximum:
      return WEIGHTMAP_COMBINE(larger(x, y));
    case Function::squared_difference:
      return WEIGHTMAP_COMBINE(hn::Mul(hn::Sub(x, y), hn::Sub(x, y)));
    case Function::floor_divide:
      return WEIGHTMAP_COMBINE(hn::Floor(hn::Div(x, y)));
    case Function::equal:
      return WEIGHTMAP_COMBINE(hn::IfThenElseZero(hn::Eq(x, y), one));
    case Function::not_equal:
      return WEIGHTMAP_COMBINE(hn::IfThenZeroElse(hn::Eq(x, y), one));
    case Function::less:
      return WEIGHTMAP_COMBINE(hn::IfThenElseZero(hn::Lt(x, y), one));
    case Function::less_equal:
      return WEIGHTMAP_COMBINE(hn::IfThenElseZero(hn::Le(x, y), one));
    case Function::greater:
      return WEIGHTMAP_COMBINE(hn::IfThenElseZero(hn::Gt(x, y), one));
    case Function::greater_equal:
      return WEIGHTMAP_COMBINE(hn::IfThenElseZero(hn::Ge(x, y), one));
    case Function::power:
    case Function::integer_power:
      return combine_scalars(a, b, output, rows, columns, ::powf);
    case Function::modulo:
      return combine_scalars(a, b, output, rows, columns, floor_modulo);
    case Function::atan2:
      return combine_scalars(a, b, output, rows, columns, ::atan2f);
    case Function::truncate_divide:
      return WEIGHTMAP_COMBINE(hn::Trunc(hn::Div(x, y)));
    case Function::truncate_modulo:
      return combine_scalars(a, b, output, rows, columns, ::fmodf);
  }
#undef WEIGHTMAP_COMBINE
}

inline void select(Operand condition, Operand a, Operand b, float* output, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row, output += columns) {
    for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      const auto value = [&](const Operand& operand) WEIGHTMAP_INLINE_LAMBDA {
        const float* first = operand.data + row * operand.row_stride;
        return operand.step == 0 ? splat(*first) : load_first(first + start, lanes);
      };
      store_first(hn::IfThenElse(hn::Eq(value(condition), zeros()), value(b), value(a)), output + start, lanes);
    });
  }
}

inline void blend(const Blend& blend, const float* input, Index input_stride, float* output, Index output_stride,
                  Index rows, Index columns) {
  const auto mix = [&, own = blend](int count) WEIGHTMAP_INLINE_LAMBDA {
    for (Index row = 0; row < rows; ++row) {
      for_vectors(columns, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
        const float* const first = input + row * input_stride + start;
        Vector sum = hn::Mul(splat(own.weights[0]), load_first(first + own.cells[0] * columns, lanes));
        for (int i = 1; i < count; ++i) {
          sum = hn::MulAdd(splat(own.weights[i]), load_first(first + own.cells[i] * columns, lanes), sum);
        }
        store_first(sum, output + row * output_stride + start, lanes);
      });
    }
  };
  // Bilinear resizing is the usual case, and a constant count unrolls its loop.
  blend.count == 2 ? mix(2) : mix(blend.count);
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
