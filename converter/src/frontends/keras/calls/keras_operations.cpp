// The operations of `keras.ops`, by the names of their classes.
#include <limits>
#include <string_view>
#include <utility>

#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/frontends/keras/calls/dialects.h"
#include "converter/src/frontends/keras/layers/addition.h"
#include "converter/src/frontends/keras/layers/lookup.h"
#include "converter/src/operators/einsum.h"

namespace weightmap::converter::lowering {
namespace adapt {
namespace {

constexpr Unary kHardSigmoid{F::hard_sigmoid, 1.0 / 6, 0.5};
constexpr Unary kHardSilu{F::hard_silu, 1.0 / 6, 0.5};
constexpr Unary kSparseSigmoid{F::hard_sigmoid, 0.5, 0.5};
constexpr Unary kHardTanh{F::clip, -1, 1};

Value flattened(const Value& x) { return merge_axes(x, 0, x.rank()); }

KerasTensors add(OperatorCall& call) {
  const auto [x, addend] = two_operands(call);
  return {keras_add(call.quirks, x, addend)};
}

KerasTensors round_whole(OperatorCall& call) {
  if (call.integer(kKeyword, "decimals", 0) != 0) refuse("it rounds to decimals");
  return unary<F::round>(call);
}

template <int base>
KerasTensors logarithm_to(OperatorCall& call) {
  return {logarithm(call.x(), base)};
}

Value power_of_two(const Value& x) { return lowering::binary(B::power, x.graph->scalar(2, DType::f32), x); }

KerasTensors nan_to_num(OperatorCall& call) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const Value x = call.x();
  if (x.dtype != DType::f32) {
    for (const std::string_view keyword : {"nan", "posinf", "neginf"}) call.arguments.ignore(keyword);
    return {x};
  }
  Value result = x;
  const auto replace = [&](const Value& condition, std::string_view keyword, double usual) {
    result = select(condition, call.graph.scalar(call.number(kKeyword, keyword, usual), DType::f32), result);
  };
  replace(is_nan(x), "nan", 0);
  replace(lowering::binary(B::equal, x, kInfinity), "posinf", kLargest);
  replace(lowering::binary(B::equal, x, -kInfinity), "neginf", -kLargest);
  return {result};
}

/// Keeps the cells whose diagonal compares so with diagonal `k`.
template <B comparison>
KerasTensors triangle(OperatorCall& call) {
  const Value x = call.x();
  const Value diagonals = diagonal_numbers(call.graph, Length(x, -2), Length(x, -1));
  return {zero_unless(lowering::binary(comparison, diagonals, call.number(kKeyword, "k", 0)), x)};
}

KerasTensors diff(OperatorCall& call) {
  constexpr std::int64_t kHighestOrder = 64;
  Value x = call.value(0, "a");
  const std::int64_t order = call.integer(kKeyword, "n", 1);
  const std::int64_t axis = call.integer(kKeyword, "axis", -1);
  if (order < 0 || order > kHighestOrder) refuse("its n is not from 0 to ", kHighestOrder);
  for (std::int64_t i = 0; i < order; ++i) {
    const Value later = slice_axis(x, axis, {1});
    x = later - slice_axis(x, axis, {0, -1});
  }
  return {x};
}

KerasTensors count_nonzero(OperatorCall& call) {
  const Value x = call.x();
  const Integers axes = reduced_axes(call, x);
  return {lowering::reduce(R::sum, lowering::cast(as_truth(x), DType::i32), axes)};
}

KerasTensors full_like(OperatorCall& call) {
  const Value x = call.x();
  const Value element = call.value(1, "fill_value");
  return {lowering::cast(lowering::filled_like(x, 1) * element, call.dtype(2, "dtype").value_or(x.dtype))};
}

KerasTensors select_by_lists(OperatorCall& call) {
  const std::vector<Value> conditions = call.values(0, "condlist");
  const std::vector<Value> choices = call.values(1, "choicelist");
  const Operand& otherwise = call.arguments.take(2, "default");
  const DType dtype = choices.front().dtype;
  return {select_first(conditions, choices,
                       otherwise.is_none() ? call.graph.scalar(0, dtype) : call.value(otherwise, dtype))};
}

/// For an activation whose operator has only the default parameters.
template <Value (*function)(const Value&)>
KerasTensors with_defaults(OperatorCall& call) {
  for (const auto& [keyword, usual] : {std::pair{"threshold", 0.5}, {"b", 4}, {"axis", -1}}) {
    if (call.number(kKeyword, keyword, usual) != usual) refuse("its ", keyword, " is not the usual ", usual);
  }
  return {function(as_float(call.x()))};
}

KerasTensors parametric_relu(OperatorCall& call) {
  const double slope = call.number(kKeyword, "negative_slope", 0);
  const double max_value = call.number(kKeyword, "max_value", kInfinity);
  return {lowering::unary(call.x(), relu(slope, max_value, call.number(kKeyword, "threshold", 0)))};
}

KerasTensors elu(OperatorCall& call) {
  return {lowering::unary(call.x(), {F::elu, call.number(kKeyword, "alpha", 1), 1, 1})};
}

KerasTensors celu(OperatorCall& call) {
  const double alpha = call.number(kKeyword, "alpha", 1);
  return {lowering::unary(call.x(), {F::elu, alpha, 1, alpha})};
}

KerasTensors keras_gelu(OperatorCall& call) {
  return {lowering::unary(call.x(), call.arguments.flag(1, "approximate", true) ? F::gelu_tanh : F::gelu)};
}

/// An axis of None means all of them.
template <bool logarithm>
KerasTensors keras_softmax(OperatorCall& call) {
  const Value x = call.x();
  return {lowering::softmax(x, reduced_axes(call, x), logarithm)};
}

template <R function>
KerasTensors keras_position_of(OperatorCall& call) {
  const Value x = call.x();
  const KeepDims keep = keep_dims(call, kKeyword);
  if (!call.arguments.take("axis").is_none())
    return {lowering::reduce(function, x, {call.integer(kKeyword, "axis")}, keep)};
  const Value found = lowering::reduce(function, flattened(x), {0});
  return {keep == KeepDims::yes ? lowering::reshape(found, Lengths(x.rank(), 1)) : found};
}

KerasTensors normalize(OperatorCall& call) {
  const Value x = call.x();
  Integers axes = reduced_axes(call, x);
  std::int64_t order = call.integer(kKeyword, "order", 2);
  const double epsilon = call.number(kKeyword, "epsilon", 1e-7);
  // Where an axis is no valid order, a release that swaps them could not have run the model.
  const bool swap_would_show = axes.size() == 1 && axes.front() >= 1 && axes.front() != order;
  if (swap_would_show && call.quirks.has(keras::quirk::normalize_swaps_axis_and_order)) std::swap(axes.front(), order);
  if (order == 2) return {unit_length(x, axes, epsilon)};
  if (order != 1 || axes.size() != 1) refuse("its norm of order ", order, " is not supported");
  return {x / lowering::clip(manhattan_norm(as_float(x), axes, KeepDims::yes), epsilon, kInfinity)};
}

KerasTensors dot(OperatorCall& call) {
  const Value a = call.value(0, "x1");
  const Value b = call.value(1, "x2");
  return {lowering::tensordot(a, {-1}, b, {b.rank() == 1 ? -1 : -2})};
}

KerasTensors swapaxes(OperatorCall& call) {
  return {swap_axes(call.x(), call.integer(kKeyword, "axis1"), call.integer(kKeyword, "axis2"))};
}

KerasTensors moveaxis(OperatorCall& call) {
  return {move_axis(call.x(), call.integer(kKeyword, "source"), call.integer(kKeyword, "destination"))};
}

KerasTensors append(OperatorCall& call) {
  return {lowering::concatenate({call.value(0, "x1"), call.value(1, "x2")}, call.integer(kKeyword, "axis"))};
}

KerasTensors hstack(OperatorCall& call) {
  const std::vector<Value> parts = call.values(0, "xs");
  return {lowering::concatenate(parts, parts.front().rank() == 1 ? 0 : 1)};
}

KerasTensors keras_pad(OperatorCall& call) { return {padded(call, call.arguments.take("pad_width"), 1)}; }

/// Into a number of parts, or at positions.
KerasTensors keras_split(OperatorCall& call) {
  const Value x = call.x();
  const std::int64_t axis = call.integer(2, "axis", 0);
  const Operand& parts = call.arguments.take(1, "indices_or_sections");
  if (parts.json().is_number()) return results_of(split_evenly(x, axis, parts.json().as_integer()));
  return results_of(split_at(x, axis, call.lengths(parts)));
}

KerasTensors take(OperatorCall& call) {
  const Value table = call.arguments.take("axis").is_none() ? flattened(call.x()) : call.x();
  const Value ids = call.value(1, "indices");
  return {look_up(call.quirks, table, ids, call.integer(2, "axis", 0))};
}

constexpr NamedAdapter kKerasOperations[] = {
    {"Exp", unary<F::exp>},
    {"Expm1", unary<F::expm1>},
    {"Log", unary<F::log>},
    {"Log1p", unary<F::log1p>},
    {"Sqrt", unary<F::sqrt>},
    {"Rsqrt", unary<F::rsqrt>},
    {"Reciprocal", unary<F::reciprocal>},
    {"Erf", unary<F::erf>},
    {"Sin", unary<F::sin>},
    {"Cos", unary<F::cos>},
    {"Floor", unary<F::floor>},
    {"Ceil", unary<F::ceil>},
    {"Square", unary<F::square>},
    {"Sign", unary<F::sign>},
    {"Abs", unary<F::abs>},
    {"Sigmoid", unary<F::sigmoid>},
    {"Tanh", unary<F::tanh>},
    {"Softplus", unary<F::softplus>},
    {"Softsign", unary<F::softsign>},
    {"Silu", unary<F::silu>},
    {"Mish", unary<F::mish>},
    {"Absolute", unary<F::abs>},
    {"Tan", of_one<tangent>},
    {"Arcsin", unary<F::asin>},
    {"Arccos", unary<F::acos>},
    {"Arctan", unary<F::atan>},
    {"Arctan2", binary<B::atan2>},
    {"Sinh", unary<F::sinh>},
    {"Cosh", unary<F::cosh>},
    {"Arcsinh", unary<F::asinh>},
    {"Arccosh", unary<F::acosh>},
    {"Arctanh", unary<F::atanh>},
    {"Erfc", unary<F::erfc>},
    {"Exp2", of_one<power_of_two>},
    {"Trunc", of_one<round_toward_zero>},
    {"Logaddexp", of_two<log_add_exp>},
    {"Isnan", of_one<is_nan>},
    {"Isinf", of_one<is_infinite>},
    {"Isfinite", of_one<is_finite>},
    {"NanToNum", nan_to_num},
    {"Tril", triangle<B::less_equal>},
    {"Triu", triangle<B::greater_equal>},
    {"Diff", diff},
    {"CountNonzero", count_nonzero},
    {"Log2", logarithm_to<2>},
    {"Log10", logarithm_to<10>},
    {"Round", round_whole},
    {"Negative", unary<F::negate>},
    {"Add", add},
    {"Subtract", binary<B::subtract>},
    {"Multiply", binary<B::multiply>},
    {"Divide", binary<B::divide>},
    {"TrueDivide", binary<B::divide>},
    {"DivideNoNan", of_two<divide_no_nan>},
    {"Power", binary<B::power>},
    {"Minimum", binary<B::minimum>},
    {"Maximum", binary<B::maximum>},
    {"FloorDivide", binary<B::floor_divide>},
    {"Mod", binary<B::modulo>},
    {"Equal", binary<B::equal>},
    {"NotEqual", binary<B::not_equal>},
    {"Less", binary<B::less>},
    {"LessEqual", binary<B::less_equal>},
    {"Greater", binary<B::greater>},
    {"GreaterEqual", binary<B::greater_equal>},
    {"LogicalAnd", of_two<logical_and>},
    {"LogicalOr", of_two<logical_or>},
    {"LogicalNot", of_one<logical_not>},
    {"LogicalXor", of_two<logical_xor>},
    {"OneHot", one_hot},
    {"Clip", clip},
    {"Where", where},
    {"Select", select_by_lists},
    {"Cast", cast},
    {"ConvertToTensor", cast},
    {"StopGradient", identity},
    {"Copy", identity},
    {"ZerosLike", filled_like<0>},
    {"OnesLike", filled_like<1>},
    {"FullLike", full_like},
    {"Relu", parametric_relu},
    {"ReLU", parametric_relu},
    {"Relu6", activation<kRelu6>},
    {"LeakyRelu", leaky_relu},
    {"Elu", elu},
    {"Celu", celu},
    {"Selu", activation<kSelu>},
    {"Gelu", keras_gelu},
    {"LogSigmoid", unary<F::log_sigmoid>},
    {"HardSigmoid", activation<kHardSigmoid>},
    {"HardSilu", activation<kHardSilu>},
    {"SparseSigmoid", activation<kSparseSigmoid>},
    {"HardTanh", activation<kHardTanh>},
    {"TanhShrink", with_defaults<tanh_shrink>},
    {"SoftShrink", with_defaults<soft_shrink>},
    {"HardShrink", with_defaults<hard_shrink>},
    {"Squareplus", with_defaults<squareplus>},
    {"SparsePlus", with_defaults<sparse_plus>},
    {"Glu", with_defaults<glu>},
    {"Sparsemax", with_defaults<sparsemax>},
    {"Softmax", keras_softmax<false>},
    {"LogSoftmax", keras_softmax<true>},
    {"Sum", reduce<R::sum>},
    {"Prod", reduce<R::product>},
    {"Max", reduce<R::maximum>},
    {"Amax", reduce<R::maximum>},
    {"Min", reduce<R::minimum>},
    {"Amin", reduce<R::minimum>},
    {"Mean", reduce<R::mean>},
    {"Average", reduce<R::mean>},
    {"Any", reduction<any_along>},
    {"All", reduction<all_along>},
    {"Var", reduction<variance>},
    {"Std", reduction<standard_deviation>},
    {"Logsumexp", reduction<log_sum_exp>},
    {"Norm", norm},
    {"Moments", moments},
    {"Argmax", keras_position_of<R::argmax>},
    {"Argmin", keras_position_of<R::argmin>},
    {"Normalize", normalize},
    {"Matmul", matmul},
    {"Tensordot", tensordot},
    {"Dot", dot},
    {"Einsum", einsum},
    {"Ravel", of_one<flattened>},
    {"DepthToSpace", depth_to_space},
    {"SpaceToDepth", space_to_depth},
    {"Append", append},
    {"Hstack", hstack},
    {"Reshape", reshape},
    {"BroadcastTo", broadcast_to},
    {"ExpandDims", expand_dims},
    {"Squeeze", squeeze},
    {"Transpose", transpose},
    {"Swapaxes", swapaxes},
    {"Moveaxis", moveaxis},
    {"Concatenate", concatenate},
    {"Stack", stack},
    {"Tile", tile},
    {"Repeat", repeat},
    {"Pad", keras_pad},
    {"Resize", resize},
    {"GetItem", get_item},
    {"Slice", slice},
    {"Split", keras_split},
    {"Unstack", unstack},
    {"Flip", flip},
    {"Roll", roll},
    {"Take", take},
    {"TakeAlongAxis", take_along_axis},
    {"TopK", top_k},
    {"Cumsum", running<keras_running_total, false>},
    {"Cumprod", running<keras_running_total, true>},
    {"DotProductAttention", dot_product_attention},
    {"Conv", keras_conv},
    {"ExtractPatches", keras_extract_patches},
    {"RGBToGrayscale", rgb_to_grayscale},
    {"AdaptiveMaxPool", adaptive_max_pool},
    {"AdaptiveAveragePool", adaptive_average_pool},
};
static_assert(has_distinct_names(kKerasOperations));

}  // namespace
}  // namespace adapt

Dialect keras_operations() { return adapt::kKerasOperations; }

}  // namespace weightmap::converter::lowering
