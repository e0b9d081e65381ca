// Elementwise operations and reductions. Operands of different types are promoted as in NumPy.
#pragma once

#include <limits>

#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

using schema::BinaryFunction;
using schema::ReduceFunction;
using schema::UnaryFunction;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The parameters mean what schema/graph.fbs says.
struct Unary {
  UnaryFunction function = UnaryFunction::identity;
  double alpha = 0;
  double beta = 0;
  double gamma = 0;

  [[nodiscard]] schema::UnaryT table() const;
};

Value cast(const Value& x, DType dtype);
inline Value as_float(const Value& x) { return cast(x, DType::f32); }
inline Value as_truth(const Value& x) { return cast(x, DType::boolean); }

Value unary(const Value& x, const Unary& function);
inline Value unary(const Value& x, UnaryFunction function) { return unary(x, Unary{function}); }
inline Value clip(const Value& x, double low, double high) { return unary(x, {UnaryFunction::clip, low, high}); }
inline Value filled_like(const Value& x, double element) { return unary(x, {UnaryFunction::fill, element}); }

/// The type that holds the values of both.
DType promoted(DType a, DType b);
Lengths broadcast(const Lengths& a, const Lengths& b);

Value binary(BinaryFunction function, const Value& a, const Value& b);
/// `b` takes the type of `a` if it can.
Value binary(BinaryFunction function, const Value& a, double b);
Value select(const Value& condition, const Value& a, const Value& b);

inline Value operator+(const Value& a, const Value& b) { return binary(BinaryFunction::add, a, b); }
inline Value operator-(const Value& a, const Value& b) { return binary(BinaryFunction::subtract, a, b); }
inline Value operator*(const Value& a, const Value& b) { return binary(BinaryFunction::multiply, a, b); }
inline Value operator/(const Value& a, const Value& b) { return binary(BinaryFunction::divide, a, b); }
inline Value operator+(const Value& a, double b) { return binary(BinaryFunction::add, a, b); }
inline Value operator*(const Value& a, double b) { return binary(BinaryFunction::multiply, a, b); }

Value logical_and(const Value& a, const Value& b);
Value logical_or(const Value& a, const Value& b);
Value logical_not(const Value& x);
/// `x` where `condition` holds, and 0 elsewhere.
Value zero_unless(const Value& condition, const Value& x);

enum class KeepDims { no, yes };

Value reduce(ReduceFunction function, const Value& x, const Integers& axes, KeepDims keep = KeepDims::no);
Value any_along(const Value& x, const Integers& axes, KeepDims keep = KeepDims::no);
Value all_along(const Value& x, const Integers& axes, KeepDims keep = KeepDims::no);
Value variance(const Value& x, const Integers& axes, KeepDims keep);
/// x / max(|x|, `smallest_norm`), with the Euclidean norm over `axes`.
Value unit_length(const Value& x, const Integers& axes, double smallest_norm);

}  // namespace weightmap::converter::lowering
