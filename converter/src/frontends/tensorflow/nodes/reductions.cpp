// Reductions, products and normalisations.
#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/operators/einsum.h"
#include "converter/src/operators/indexing.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/statistics.h"

namespace weightmap::converter::lowering::tf {
namespace {

using R = ReduceFunction;

KeepDims keep_dims(NodeCall& call) { return call.attributes.flag("keep_dims", false) ? KeepDims::yes : KeepDims::no; }

template <R function>
Results reduce_node(NodeCall& call) {
  return {reduce(function, call.input(0), call.integers(1), keep_dims(call))};
}

template <Value (*function)(const Value&, const Integers&, KeepDims)>
Results reduction_node(NodeCall& call) {
  return {function(call.input(0), call.integers(1), keep_dims(call))};
}

/// That of integers is rounded toward zero.
Value mean_in_type(const Value& x, const Integers& axes, KeepDims keep) {
  if (!is_integer(x.dtype)) return reduce(R::mean, x, axes, keep);
  Length count = 1;
  for (const std::int64_t axis : axes) count = count * Length(x, axis);
  const Value sum = reduce(R::sum, x, axes, keep);
  return binary(BinaryFunction::truncate_divide, sum, x.graph->integers({count}, {}, x.dtype));
}

template <R function>
Results position_node(NodeCall& call) {
  return {cast(reduce(function, call.input(0), {call.integer(1)}), call.attributes.dtype("output_type", DType::i64))};
}

template <bool product>
Results cumulative_node(NodeCall& call) {
  schema::CumulativeT options;
  options.product = product;
  options.exclusive = call.attributes.flag("exclusive", false);
  options.reverse = call.attributes.flag("reverse", false);
  return {cumulative(call.input(0), call.integer(1), options)};
}

Results top_k_node(NodeCall& call) {
  call.attributes.ignore({"sorted", "Tk"});  // Any order will do where it is off.
  const Value x = call.input(0);
  const Length count = call.input_count() > 1 ? input_length(call, 1) : call.attributes.integer("k");
  std::vector<Value> top = top_k(x, count.known() ? count : Length(x, -1));
  for (Value& all : top) {
    if (!count.known()) all = reshape(slice_axis(all, -1, {0, count}), joined(lengths_of(x, 0, x.rank() - 1), {count}));
  }
  return {top[0], cast(top[1], call.attributes.dtype("index_type", DType::i32))};
}

template <bool logarithm>
Results softmax_node(NodeCall& call) {
  return {softmax(call.input(0), {-1}, logarithm)};
}

/// These two give the loss, and leave its gradient out.
Results cross_entropy_node(NodeCall& call) {
  return {reduce(R::sum, softmax(call.input(0), {-1}, true) * call.input(1), {-1}) * -1};
}

Results sparse_cross_entropy_node(NodeCall& call) {
  call.attributes.ignore({"Tlabels"});
  call.input(0).expect_rank(2);
  return {gather(softmax(call.input(0), {-1}, true), call.input(1), 1, false, 1) * -1};
}

Results l2_loss_node(NodeCall& call) {
  const Value x = call.input(0);
  return {reduce(R::sum, unary(x, UnaryFunction::square), count_from(0, x.rank())) * 0.5};
}

Value matrix_product(const NodeCall& call, bool transpose_a, bool transpose_b) {
  const Value a = transpose_a ? move_axis(call.input(0), -1, -2) : call.input(0);
  const Value b = call.input(1);
  if (a.dtype != DType::f32 || b.dtype != DType::f32) refuse("it multiplies matrices of ", promoted(a.dtype, b.dtype));
  return b.constant && b.rank() == 2 && !transpose_b ? dense(a, b, {}) : matmul(a, b, transpose_b);
}

Results matmul_node(NodeCall& call) {
  call.attributes.ignore({"grad_a", "grad_b"});
  for (const Value& matrix : call.inputs(0, 2)) matrix.expect_rank(2);
  return {matrix_product(call, call.attributes.flag("transpose_a", false), call.attributes.flag("transpose_b", false))};
}

Results batch_matmul_node(NodeCall& call) {
  call.attributes.ignore({"grad_x", "grad_y", "Ta", "Tb", "Tout"});
  return {matrix_product(call, call.attributes.flag("adj_x", false), call.attributes.flag("adj_y", false))};
}

Results einsum_node(NodeCall& call) {
  const std::vector<Value> operands = call.inputs(0, call.input_count());
  Integers ranks;
  for (const Value& operand : operands) {
    if (operands.size() > 1 && operand.dtype != DType::f32) refuse("it multiplies ", operand.dtype);
    ranks.push_back(operand.rank());
  }
  return {einsum(parse_equation(call.attributes.text("equation"), ranks), operands)};
}

Value with_statistics(const Value& x, const Value& mean, const Value& scale, const Value& offset) {
  for (const Value& vector : {mean, scale, offset}) vector.expect_rank(1);
  return scale_shift(x, scale, offset - mean * scale);
}

bool is_filled_with(Value x, double element) {
  for (const auto* source = x.graph->producer(x); source != nullptr; source = x.graph->producer(x)) {
    if (source->kind.type != schema::Kind::Tile && source->kind.type != schema::Kind::Reshape) break;
    x = x.graph->value_of(source->inputs.front());
  }
  return x.constant && std::ranges::all_of(x.graph->read(x), [&](double each) { return each == element; });
}

/// In training it takes the statistics of its input. Keras saves LayerNormalization so, with a channel for each row.
Results fused_batch_norm_node(NodeCall& call) {
  call.attributes.ignore({"exponential_avg_factor", "U"});  // It concerns the further results, which are left out.
  const DataFormat format(call);
  const double epsilon = call.attributes.number("epsilon", 1e-4);
  const Value x = format.to_last(call.input(0));
  const Value scale = call.input(1);
  const Value offset = call.input(2);
  if (!call.attributes.flag("is_training", true)) {
    return {format.restore(
        with_statistics(x, call.input(3), scale * unary(call.input(4) + epsilon, UnaryFunction::rsqrt), offset))};
  }
  const auto normalise = [&](const Value& rows) { return layer_norm(rows, {}, {}, epsilon, true); };
  const Value channels_first = move_axis(x, -1, 1);
  // With one example, each channel's cells lie together when channels come first.
  Value y = x.length(0) == 1 ? move_axis(along_axes(channels_first, count_from(2, x.rank()), normalise), 1, -1)
                             : along_axes(x, count_from(0, x.rank() - 1), normalise);
  if (!is_filled_with(scale, 1) || !is_filled_with(offset, 0)) y = scale_shift(y, scale, offset);
  return {format.restore(y)};
}

Results global_batch_norm_node(NodeCall& call) {
  Value scale = unary(call.input(2) + call.attributes.number("variance_epsilon"), UnaryFunction::rsqrt);
  if (call.attributes.flag("scale_after_normalization")) scale = scale * call.input(4);
  return {with_statistics(call.input(0), call.input(1), scale, call.input(3))};
}

/// Divides by a power of the summed squares of the neighbouring channels.
Results local_response_norm_node(NodeCall& call) {
  const Value x = call.input(0);
  x.expect_rank(4);
  const std::int64_t radius = narrow(call.attributes.integer("depth_radius", 5));
  const std::int64_t size = 2 * radius + 1;
  const Value squares = reshape(unary(x, UnaryFunction::square), {Length::rest(), Length(x, -1), 1});
  const Value means = pool(schema::PoolFunction::average, pad(squares, {0, radius, 0}, {0, radius, 0}),
                           {{size}, {1}, {1}, false, {0}, {0}});
  const Value base = reshape(means, lengths_of(x)) * (call.attributes.number("alpha", 1) * static_cast<double>(size)) +
                     call.attributes.number("bias", 1);
  return {x * binary(BinaryFunction::power, base, -call.attributes.number("beta", 0.5))};
}

constexpr Rule kReductionRules[] = {
    {"Sum", reduce_node<R::sum>},
    {"Prod", reduce_node<R::product>},
    {"Max", reduce_node<R::maximum>},
    {"Min", reduce_node<R::minimum>},
    {"Mean", reduction_node<mean_in_type>},
    {"Any", reduction_node<any_along>},
    {"All", reduction_node<all_along>},
    {"EuclideanNorm", reduction_node<euclidean_norm>},
    {"ArgMax", position_node<R::argmax>},
    {"ArgMin", position_node<R::argmin>},
    {"Cumsum", cumulative_node<false>},
    {"Cumprod", cumulative_node<true>},
    {"TopK", top_k_node},
    {"TopKV2", top_k_node},
    {"Softmax", softmax_node<false>},
    {"LogSoftmax", softmax_node<true>},
    {"SoftmaxCrossEntropyWithLogits", cross_entropy_node},
    {"SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy_node},
    {"L2Loss", l2_loss_node},
    {"MatMul", matmul_node},
    {"BatchMatMul", batch_matmul_node},
    {"BatchMatMulV2", batch_matmul_node},
    {"BatchMatMulV3", batch_matmul_node},
    {"Einsum", einsum_node},
    {"FusedBatchNorm", fused_batch_norm_node},
    {"FusedBatchNormV2", fused_batch_norm_node},
    {"FusedBatchNormV3", fused_batch_norm_node},
    {"BatchNormWithGlobalNormalization", global_batch_norm_node},
    {"LRN", local_response_norm_node},
};

}  // namespace

Rules reduction_rules() { return kReductionRules; }

}  // namespace weightmap::converter::lowering::tf
