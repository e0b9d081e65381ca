// The functions of `tf` that TFOpLambda and SlicingOpLambda name.
#include <cmath>

#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/frontends/keras/calls/dialects.h"

namespace weightmap::converter::lowering {
namespace adapt {
namespace {

KerasTensors add_n(OperatorCall& call) { return {sum_of(call.values(0, "inputs"))}; }

KerasTensors scalar_mul(OperatorCall& call) {
  const Operand& scalar = call.arguments.take(0, "scalar");
  const auto [a, b] = call.pair(scalar, call.arguments.take(1, "x"));
  return {a * b};
}

KerasTensors arc_tangent(OperatorCall& call) {
  const Operand& ordinate = call.arguments.take(0, "y");
  const auto [y, x] = call.pair(ordinate, call.arguments.take(1, "x"));
  return {lowering::binary(B::atan2, y, x)};
}

KerasTensors tf_gelu(OperatorCall& call) {
  return {lowering::unary(call.x(), call.arguments.flag(1, "approximate") ? F::gelu_tanh : F::gelu)};
}

KerasTensors swish(OperatorCall& call) {
  if (call.number(1, "beta", 1) != 1) refuse("its beta is not the usual 1");
  return unary<F::silu>(call);
}

KerasTensors l2_normalize(OperatorCall& call) {
  const Value x = call.x();
  const Integers axes = reduced_axes(call, x);
  return {unit_length(x, axes, std::sqrt(call.number(2, "epsilon", 1e-12)))};
}

KerasTensors batch_flatten(OperatorCall& call) {
  const Value x = call.x();
  return {merge_axes(x, x.axis(0) + 1, x.rank() - 1)};
}

KerasTensors matrix_transpose(OperatorCall& call) {
  call.arguments.ignore("conjugate");
  return {move_axis(call.value(0, "a"), -1, -2)};
}

KerasTensors grayscale_to_rgb(OperatorCall& call) {
  return {repeat_along_new_axis(lowering::squeeze(call.value(0, "images"), {-1}), -1, 3)};
}

constexpr NamedAdapter kFunctions[] = {
    {"exp", unary<F::exp>},
    {"expm1", unary<F::expm1>},
    {"log", unary<F::log>},
    {"log1p", unary<F::log1p>},
    {"sqrt", unary<F::sqrt>},
    {"rsqrt", unary<F::rsqrt>},
    {"reciprocal", unary<F::reciprocal>},
    {"erf", unary<F::erf>},
    {"sin", unary<F::sin>},
    {"cos", unary<F::cos>},
    {"floor", unary<F::floor>},
    {"ceil", unary<F::ceil>},
    {"square", unary<F::square>},
    {"sign", unary<F::sign>},
    {"abs", unary<F::abs>},
    {"sigmoid", unary<F::sigmoid>},
    {"tanh", unary<F::tanh>},
    {"softplus", unary<F::softplus>},
    {"softsign", unary<F::softsign>},
    {"log_sigmoid", unary<F::log_sigmoid>},
    {"tan", of_one<tangent>},
    {"asin", unary<F::asin>},
    {"acos", unary<F::acos>},
    {"atan", unary<F::atan>},
    {"atan2", arc_tangent},
    {"sinh", unary<F::sinh>},
    {"cosh", unary<F::cosh>},
    {"asinh", unary<F::asinh>},
    {"acosh", unary<F::acosh>},
    {"atanh", unary<F::atanh>},
    {"erfc", unary<F::erfc>},
    {"is_nan", of_one<is_nan>},
    {"is_inf", of_one<is_infinite>},
    {"is_finite", of_one<is_finite>},
    {"round", unary<F::round>},
    {"rint", unary<F::round>},
    {"negative", unary<F::negate>},
    {"add", binary<B::add>},
    {"subtract", binary<B::subtract>},
    {"multiply", binary<B::multiply>},
    {"divide", binary<B::divide>},
    {"truediv", binary<B::divide>},
    {"realdiv", binary<B::divide>},
    {"divide_no_nan", of_two<divide_no_nan>},
    {"pow", binary<B::power>},
    {"minimum", binary<B::minimum>},
    {"maximum", binary<B::maximum>},
    {"squared_difference", binary<B::squared_difference>},
    {"floordiv", binary<B::floor_divide>},
    {"compat.v1.floor_div", binary<B::floor_divide>},
    {"floormod", binary<B::modulo>},
    {"equal", binary<B::equal>},
    {"eq", binary<B::equal>},
    {"not_equal", binary<B::not_equal>},
    {"ne", binary<B::not_equal>},
    {"less", binary<B::less>},
    {"less_equal", binary<B::less_equal>},
    {"greater", binary<B::greater>},
    {"greater_equal", binary<B::greater_equal>},
    {"logical_and", of_two<logical_and>},
    {"logical_or", of_two<logical_or>},
    {"logical_xor", of_two<logical_xor>},
    {"logical_not", of_one<logical_not>},
    {"scalar_mul", scalar_mul},
    {"compat.v1.math.scalar_mul", scalar_mul},
    {"add_n", add_n},
    {"bias_add", bias_add},
    {"clip_by_value", clip},
    {"where", where},
    {"compat.v1.where", where_by_rows},
    {"one_hot", one_hot},
    {"ensure_shape", ensure_shape},
    {"cast", cast},
    {"convert_to_tensor", cast},
    {"identity", identity},
    {"stop_gradient", identity},
    {"zeros_like", filled_like<0>},
    {"compat.v1.zeros_like", filled_like<0>},
    {"ones_like", filled_like<1>},
    {"compat.v1.ones_like", filled_like<1>},
    {"relu", activation<kRelu>},
    {"relu6", activation<kRelu6>},
    {"leaky_relu", leaky_relu},
    {"elu", activation<kElu>},
    {"selu", activation<kSelu>},
    {"silu", swish},
    {"swish", swish},
    {"gelu", tf_gelu},
    {"softmax", softmax<false>},
    {"compat.v1.math.softmax", softmax<false>},
    {"compat.v1.nn.softmax", softmax<false>},
    {"log_softmax", softmax<true>},
    {"compat.v1.math.log_softmax", softmax<true>},
    {"reduce_sum", reduce<R::sum>},
    {"compat.v1.reduce_sum", reduce<R::sum>},
    {"reduce_prod", reduce<R::product>},
    {"compat.v1.reduce_prod", reduce<R::product>},
    {"reduce_max", reduce<R::maximum>},
    {"compat.v1.reduce_max", reduce<R::maximum>},
    {"reduce_min", reduce<R::minimum>},
    {"compat.v1.reduce_min", reduce<R::minimum>},
    {"reduce_mean", float_mean},
    {"compat.v1.reduce_mean", float_mean},
    {"reduce_any", reduction<any_along>},
    {"reduce_all", reduction<all_along>},
    {"reduce_variance", reduction<variance>},
    {"reduce_std", reduction<standard_deviation>},
    {"reduce_logsumexp", reduction<log_sum_exp>},
    {"norm", norm},
    {"compat.v1.norm", norm},
    {"moments", moments},
    {"argmax", position_of<R::argmax>},
    {"compat.v1.argmax", position_of<R::argmax>},
    {"argmin", position_of<R::argmin>},
    {"compat.v1.argmin", position_of<R::argmin>},
    {"l2_normalize", l2_normalize},
    {"compat.v1.linalg.l2_normalize", l2_normalize},
    {"matmul", matmul},
    {"tensordot", tensordot},
    {"shape", shape},
    {"compat.v1.shape", shape},
    {"range", range},
    {"fill", fill},
    {"zeros", filled<0>},
    {"ones", filled<1>},
    {"keras.backend.batch_flatten", batch_flatten},
    {"matrix_transpose", matrix_transpose},
    {"depth_to_space", depth_to_space},
    {"space_to_depth", space_to_depth},
    {"image.grayscale_to_rgb", grayscale_to_rgb},
    {"reshape", reshape},
    {"broadcast_to", broadcast_to},
    {"expand_dims", expand_dims},
    {"compat.v1.expand_dims", expand_dims},
    {"squeeze", squeeze},
    {"compat.v1.squeeze", squeeze},
    {"transpose", transpose},
    {"compat.v1.transpose", transpose},
    {"concat", concatenate},
    {"stack", stack},
    {"tile", tile},
    {"repeat", repeat},
    {"pad", pad},
    {"compat.v1.pad", pad},
    {"image.resize", resize},
    {"getitem", get_item},
    {"strided_slice", strided_slice},
    {"slice", slice},
    {"split", split},
    {"unstack", unstack},
    {"reverse", flip},
    {"roll", roll},
    {"gather", gather},
    {"compat.v1.gather", gather},
    {"top_k", top_k},
    {"cumsum", running<running_total, false>},
    {"cumprod", running<running_total, true>},
    {"image.extract_patches", extract_patches},
    {"image.rgb_to_grayscale", rgb_to_grayscale},
    {"image.resize_images", resize_images},
    {"conv1d", conv1d},
    {"conv2d", conv2d},
    {"max_pool", max_pool2d},
    {"max_pool2d", max_pool2d},
    {"avg_pool", average_pool2d},
    {"avg_pool2d", average_pool2d},
    {"batch_normalization", batch_normalization},
};
static_assert(has_distinct_names(kFunctions));

}  // namespace
}  // namespace adapt

Dialect tensorflow_functions() { return adapt::kFunctions; }

}  // namespace weightmap::converter::lowering
