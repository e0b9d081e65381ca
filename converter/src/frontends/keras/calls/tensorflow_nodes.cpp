// The operations of the graph nodes that TensorFlowOpLayer holds. A node has no lists: its operands are all positional.
#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/frontends/keras/calls/dialects.h"

namespace weightmap::converter::lowering {
namespace adapt {
namespace {

std::vector<Value> all_operands(OperatorCall& call) { return call.leading_values(call.arguments.positional_count()); }

KerasTensors add_n_node(OperatorCall& call) { return {sum_of(all_operands(call))}; }

KerasTensors cast_node(OperatorCall& call) {
  call.arguments.ignore("Truncate");
  const Value x = call.x();
  return {lowering::cast(x, call.dtype(kKeyword, "DstT").value_or(x.dtype))};
}

KerasTensors pack_node(OperatorCall& call) {
  return {lowering::stack(all_operands(call), call.integer(kKeyword, "axis", 0))};
}

KerasTensors concat_node(OperatorCall& call) {
  if (call.arguments.positional_count() == 0) refuse("it has no operand");
  const std::size_t last = call.arguments.positional_count() - 1;
  return {lowering::concatenate(call.leading_values(last), call.integer(last, "axis"))};
}

KerasTensors split_node(OperatorCall& call) {
  return results_of(split_evenly(call.value(1, ""), call.integer(0, "axis"), call.integer(kKeyword, "num_split")));
}

template <schema::Interpolation interpolation>
KerasTensors resize_node(OperatorCall& call) {
  const Value images = call.x();
  const Lengths size = image_size(call, images);
  auto sampling = schema::Sampling::asymmetric;
  if (call.arguments.flag(kKeyword, "align_corners")) sampling = schema::Sampling::align_corners;
  if (call.arguments.flag(kKeyword, "half_pixel_centers")) sampling = schema::Sampling::half_pixel;
  return {resize_to(images, size, interpolation, sampling)};
}

constexpr NamedAdapter kNodes[] = {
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
    {"Tan", of_one<tangent>},
    {"Round", unary<F::round>},
    {"Rint", unary<F::round>},
    {"Neg", unary<F::negate>},
    {"Add", binary<B::add>},
    {"AddV2", binary<B::add>},
    {"Sub", binary<B::subtract>},
    {"Mul", binary<B::multiply>},
    {"RealDiv", binary<B::divide>},
    {"DivNoNan", of_two<divide_no_nan>},
    {"Pow", binary<B::power>},
    {"Minimum", binary<B::minimum>},
    {"Maximum", binary<B::maximum>},
    {"SquaredDifference", binary<B::squared_difference>},
    {"FloorDiv", binary<B::floor_divide>},
    {"FloorMod", binary<B::modulo>},
    {"Equal", binary<B::equal>},
    {"NotEqual", binary<B::not_equal>},
    {"Less", binary<B::less>},
    {"LessEqual", binary<B::less_equal>},
    {"Greater", binary<B::greater>},
    {"GreaterEqual", binary<B::greater_equal>},
    {"LogicalAnd", of_two<logical_and>},
    {"LogicalOr", of_two<logical_or>},
    {"LogicalNot", of_one<logical_not>},
    {"AddN", add_n_node},
    {"BiasAdd", bias_add},
    {"ClipByValue", clip},
    {"Select", where_by_rows},
    {"SelectV2", where},
    {"EnsureShape", ensure_shape},
    {"Cast", cast_node},
    {"Identity", identity},
    {"StopGradient", identity},
    {"ZerosLike", filled_like<0>},
    {"OnesLike", filled_like<1>},
    {"OneHot", one_hot},
    {"Relu", activation<kRelu>},
    {"Relu6", activation<kRelu6>},
    {"LeakyRelu", leaky_relu},
    {"Elu", activation<kElu>},
    {"Selu", activation<kSelu>},
    {"Softmax", softmax<false>},
    {"LogSoftmax", softmax<true>},
    {"Sum", reduce<R::sum>},
    {"Prod", reduce<R::product>},
    {"Max", reduce<R::maximum>},
    {"Min", reduce<R::minimum>},
    {"Mean", float_mean},
    {"Any", reduction<any_along>},
    {"All", reduction<all_along>},
    {"ArgMax", position_of<R::argmax>},
    {"ArgMin", position_of<R::argmin>},
    {"MatMul", matmul},
    {"BatchMatMul", matmul},
    {"BatchMatMulV2", matmul},
    {"Einsum", einsum},
    {"Shape", shape},
    {"Range", range},
    {"Fill", fill},
    {"DepthToSpace", depth_to_space},
    {"SpaceToDepth", space_to_depth},
    {"Reshape", reshape},
    {"BroadcastTo", broadcast_to},
    {"ExpandDims", expand_dims},
    {"Squeeze", squeeze},
    {"Transpose", transpose},
    {"ConcatV2", concat_node},
    {"Pack", pack_node},
    {"Tile", tile},
    {"Pad", pad},
    {"PadV2", pad},
    {"MirrorPad", pad},
    {"ResizeBilinear", resize_node<schema::Interpolation::linear>},
    {"ResizeNearestNeighbor", resize_node<schema::Interpolation::nearest>},
    {"StridedSlice", strided_slice},
    {"Slice", slice},
    {"Split", split_node},
    {"SplitV", split},
    {"Unpack", unstack},
    {"ReverseV2", flip},
    {"Roll", roll},
    {"GatherV2", gather},
    {"TopKV2", top_k},
    {"Cumsum", running<running_total, false>},
    {"Cumprod", running<running_total, true>},
    {"ExtractImagePatches", extract_patches},
};
static_assert(has_distinct_names(kNodes));

}  // namespace
}  // namespace adapt

Dialect tensorflow_nodes() { return adapt::kNodes; }

}  // namespace weightmap::converter::lowering
