// Reductions and products.
#include <cmath>
#include <limits>

#include "converter/src/frontends/keras/calls/operators.h"
#include "converter/src/operators/einsum.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

using R = ReduceFunction;

Integers axes_or_all(OperatorCall& call, const Value& x) {
  return call.integers(1, "axis dim reduction_indices").value_or(count_from(0, x.rank()));
}

template <Value (*function)(const Value&, const Integers&, KeepDims)>
Results reduction(OperatorCall& call) {
  const Value x = call.x();
  const Integers axes = axes_or_all(call, x);
  return {function(x, axes, call.arguments.flag(2, "keepdims keep_dims") ? KeepDims::yes : KeepDims::no)};
}

template <R function>
Value reduced(const Value& x, const Integers& axes, KeepDims keep) {
  return reduce(function, x, axes, keep);
}

Value deviation(const Value& x, const Integers& axes, KeepDims keep) {
  return unary(variance(x, axes, keep), UnaryFunction::sqrt);
}

Value euclidean_norm(const Value& x, const Integers& axes, KeepDims keep) {
  return unary(reduce(R::sum, unary(as_float(x), UnaryFunction::square), axes, keep), UnaryFunction::sqrt);
}

Value log_sum_exp(const Value& x, const Integers& axes, KeepDims keep) {
  constexpr double kLargest = std::numeric_limits<float>::max();  // An infinite shift would give NaN.
  const Value shift = clip(reduce(R::maximum, x, axes, KeepDims::yes), -kLargest, kLargest);
  const Value sum = reduce(R::sum, unary(x - shift, UnaryFunction::exp), axes, KeepDims::yes);
  const Value y = unary(sum, UnaryFunction::log) + shift;
  return keep == KeepDims::yes ? y : squeeze(y, axes);
}

Results norm(OperatorCall& call) {
  const Value x = call.x();
  const json::Value& order = call.arguments.take(1, "ord").json();
  const Integers axes = call.integers(2, "axis").value_or(count_from(0, x.rank()));
  const KeepDims keep = call.arguments.flag(3, "keepdims keep_dims") ? KeepDims::yes : KeepDims::no;
  // Over two axes a number means a norm of matrices.
  const double power = order.is_number() && axes.size() == 1 ? order.as_number() : 0;
  if (power == 1) return {reduce(R::sum, unary(as_float(x), UnaryFunction::abs), axes, keep)};
  if (power != 2 && !order.is_null() && order != "euclidean" && order != "fro") refuse("its order is not supported");
  return {euclidean_norm(x, axes, keep)};
}

Results moments(OperatorCall& call) {
  call.arguments.ignore("synchronized");
  const Value x = call.x();
  const Integers axes = call.integers(1, "axes").value_or(count_from(0, x.rank()));
  const KeepDims keep = call.arguments.flag(kKeyword, "keepdims") ? KeepDims::yes : KeepDims::no;
  return {reduce(R::mean, x, axes, keep), variance(x, axes, keep)};
}

Results mean(OperatorCall& call) {
  if (call.dialect != Dialect::keras && call.x().dtype != DType::f32) refuse("it averages integers");
  return reduction<reduced<R::mean>>(call);
}

template <R function>
Results position_of(OperatorCall& call) {
  Value x = call.x();
  const bool in_keras = call.dialect == Dialect::keras;
  if (in_keras && call.arguments.take("axis").is_none()) x = merge_axes(x, 0, x.rank());
  const std::int64_t axis = call.integer(1, "axis dimension", 0);
  const Value found =
      reduce(function, x, {axis}, call.arguments.flag(kKeyword, "keepdims") ? KeepDims::yes : KeepDims::no);
  return {cast(found, call.dtype(kKeyword, "output_type").value_or(in_keras ? DType::i32 : DType::i64))};
}

Results l2_normalize(OperatorCall& call) {
  const Value x = call.x();
  const Integers axes = axes_or_all(call, x);
  if (call.dialect != Dialect::keras) return {unit_length(x, axes, std::sqrt(call.number(2, "epsilon", 1e-12)))};
  if (call.integer(kKeyword, "order", 2) != 2) refuse("its order is not 2");
  return {unit_length(x, axes, call.number(kKeyword, "epsilon", 1e-7))};
}

Results matmul_operator(OperatorCall& call) {
  const auto any_of = [&](std::string_view first, std::string_view second) {
    const bool transposed = call.arguments.flag(kKeyword, first);
    return call.arguments.flag(kKeyword, second) || transposed;
  };
  call.arguments.ignore("a_is_sparse b_is_sparse grad_a grad_b grad_x grad_y");
  Value a = call.value(0, "a x1");
  const Value b = call.value(1, "b x2");
  if (any_of("transpose_a", "adjoint_a adj_x")) a = move_axis(a, -1, -2);
  const bool transpose_b = any_of("transpose_b", "adjoint_b adj_y");
  if (b.rank() == 1) return {squeeze(matmul(a, expand(b, -1)), {-1})};
  return {matmul(a, b, transpose_b)};
}

/// Sums over pairs of axes. The others follow in their order, those of `a` first.
Value contracted(const Value& a, const Integers& of_a, const Value& b, const Integers& of_b) {
  if (a.axes(of_a).size() != b.axes(of_b).size()) refuse("its axes do not pair up");
  Equation equation{{std::string("abcdefgh", a.rank()), std::string("ijklmnop", b.rank())}, ""};
  std::string& left = equation.operands[0];
  std::string& right = equation.operands[1];
  for (std::size_t i = 0; i < of_a.size(); ++i) right[b.axis(of_b[i])] = left[a.axis(of_a[i])];
  for (const char letter : left + right) {
    if (left.find(letter) == std::string::npos || right.find(letter) == std::string::npos) equation.result += letter;
  }
  return einsum(equation, {a, b});
}

std::pair<Value, Value> float_factors(OperatorCall& call) {
  std::pair factors{call.value(0, "a x1"), call.value(1, "b x2")};
  if (promoted(factors.first.dtype, factors.second.dtype) != DType::f32) refuse("it multiplies integers");
  return {as_float(factors.first), as_float(factors.second)};
}

Results tensordot(OperatorCall& call) {
  const auto [a, b] = float_factors(call);
  const json::Value& axes = call.arguments.take(2, "axes").json();
  if (axes.is_array()) {
    if (axes.as_array().size() != 2) refuse("its axes do not pair up");
    return {contracted(a, integers_in(axes.as_array()[0]), b, integers_in(axes.as_array()[1]))};
  }
  const std::int64_t count = axes.as_integer();
  if (count < 0 || count > a.rank()) refuse("its axes do not pair up");
  return {contracted(a, count_from(-count, 0), b, count_from(0, count))};
}

Results dot_operator(OperatorCall& call) {
  const auto [a, b] = float_factors(call);
  return {contracted(a, {-1}, b, {b.rank() == 1 ? -1 : -2})};
}

Results einsum_operator(OperatorCall& call) {
  call.arguments.ignore("optimize");
  const std::string_view text = call.text(kKeyword, "equation subscripts");
  std::vector<Value> operands;
  Integers ranks;
  for (std::size_t i = 0; i < call.arguments.positional_count(); ++i) {
    ranks.push_back(operands.emplace_back(call.value(i, "")).rank());
  }
  return {einsum(parse_equation(text, ranks), operands)};
}

constexpr OperatorRule kReducingRules[] = {
    {"reduce_sum compat.v1.reduce_sum Sum", reduction<reduced<R::sum>>},
    {"reduce_prod compat.v1.reduce_prod Prod", reduction<reduced<R::product>>},
    {"reduce_max compat.v1.reduce_max Max Amax", reduction<reduced<R::maximum>>},
    {"reduce_min compat.v1.reduce_min Min Amin", reduction<reduced<R::minimum>>},
    {"reduce_mean compat.v1.reduce_mean Mean Average", mean},
    {"reduce_any Any", reduction<any_along>},
    {"reduce_all All", reduction<all_along>},
    {"reduce_variance Var", reduction<variance>},
    {"reduce_std Std", reduction<deviation>},
    {"reduce_logsumexp Logsumexp", reduction<log_sum_exp>},
    {"norm compat.v1.norm Norm", norm},
    {"moments Moments", moments},
    {"argmax compat.v1.argmax ArgMax Argmax", position_of<R::argmax>},
    {"argmin compat.v1.argmin ArgMin Argmin", position_of<R::argmin>},
    {"l2_normalize compat.v1.linalg.l2_normalize Normalize", l2_normalize},
    {"matmul MatMul BatchMatMul BatchMatMulV2 Matmul", matmul_operator},
    {"tensordot Tensordot", tensordot},
    {"Dot", dot_operator},
    {"Einsum", einsum_operator},
};

}  // namespace

std::span<const OperatorRule> reducing_operators() { return kReducingRules; }

}  // namespace weightmap::converter::lowering
