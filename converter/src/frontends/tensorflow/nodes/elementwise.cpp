// Arithmetic, logic, activations and casts.
#include <cmath>

#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/operators/activations.h"
#include "converter/src/operators/formulas.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/text.h"
#include "schema/operations.h"

namespace weightmap::converter::lowering::tf {
namespace {

using B = BinaryFunction;
using F = UnaryFunction;

Value float_input(const NodeCall& call, std::size_t position) {
  Value x = call.input(position);
  if (x.dtype != DType::f32) refuse("its input holds ", x.dtype);
  return x;
}

template <F function>
Results unary_node(NodeCall& call) {
  return {unary(schema::keeps_ints(function) ? call.input(0) : float_input(call, 0), function)};
}

template <const Unary& function>
Results activation_node(NodeCall& call) {
  return {unary(float_input(call, 0), function)};
}

template <const Unary& bounds>
Results rectifier_node(NodeCall& call) {
  const Value x = call.input(0);
  if (!is_integer(x.dtype)) return {unary(x, bounds)};
  const Value positive = binary(B::maximum, x, 0);
  return {bounds.beta == kInfinity ? positive : binary(B::minimum, positive, bounds.beta)};
}

Results leaky_relu_node(NodeCall& call) {
  constexpr std::int64_t kTensorFlow24 = 561;  // As a graph's producer.
  const double alpha = call.attributes.number("alpha", 0.2);
  // Early releases take the larger of x and alpha * x.
  if (alpha > 1 && call.context().program.graph().producer() < kTensorFlow24) {
    refuse("what an alpha above 1 means depends on the release of TensorFlow");
  }
  return {unary(float_input(call, 0), relu(alpha, kInfinity, 0))};
}

template <Value (*function)(const Value&)>
Results node_of_one(NodeCall& call) {
  return {function(call.input(0))};
}

Value unchanged(const Value& x) { return x; }

template <B function>
Results binary_node(NodeCall& call) {
  // Shapes that do not broadcast are an error here whatever it says.
  call.attributes.ignore({"incompatible_shape_error"});
  return {binary(function, call.input(0), call.input(1))};
}

template <Value (*function)(const Value&, const Value&)>
Results node_of_two(NodeCall& call) {
  return {function(call.input(0), call.input(1))};
}

Value add_or_join(const Value& a, const Value& b) { return a.dtype == DType::string ? join({a, b}, "") : a + b; }

/// Integers round toward zero. Written with floor division, a quotient of lengths stays an expression.
Value divide_in_type(const Value& a, const Value& b) {
  if (!is_integer(a.dtype)) return a / b;
  const bool is_shape_arithmetic = a.graph->elements(a) && b.constant && b.rank() == 0 && a.graph->read(b).front() > 0;
  if (!is_shape_arithmetic) return binary(B::truncate_divide, a, b);
  const Value up = binary(B::floor_divide, a + (b + -1), b);
  const Value down = binary(B::floor_divide, a, b);
  return binary(B::maximum, down, binary(B::minimum, up, 0));
}

Value multiply_no_nan(const Value& a, const Value& b) { return zero_unless(b, a * b); }
Value x_divided_by_y(const Value& a, const Value& b) { return zero_unless(a, a / b); }
Value x_log_y(const Value& a, const Value& b) { return zero_unless(a, a * unary(b, F::log)); }
Value x_log1p_y(const Value& a, const Value& b) { return zero_unless(a, a * unary(b, F::log1p)); }

Results approximate_equal_node(NodeCall& call) {
  return {binary(B::less, unary(call.input(0) - call.input(1), F::abs), call.attributes.number("tolerance", 1e-5))};
}

Results add_n_node(NodeCall& call) { return {sum_of(call.inputs(0, call.input_count()))}; }

/// Keras 3 squeezes a term of one row to add it as a bias. Left so, an RNN with a batch of 1 would not be recognised.
Value unsqueezed(const Value& bias, const Value& x) {
  const MutableGraph::Operation* made = bias.constant ? nullptr : bias.graph->producer(bias);
  if (made == nullptr || made->kind.type != schema::Kind::Reshape || x.rank() < 2) return bias;
  const Value row = bias.graph->value_of(made->inputs.front());
  return row.rank() == 2 && row.length(0) == 1 ? row : bias;
}

Results bias_add_node(NodeCall& call) {
  const DataFormat format(call);
  call.input(1).expect_rank(1);
  const Value x = format.to_last(call.input(0));
  return {format.restore(x + unsqueezed(call.input(1), x))};
}

Results clip_node(NodeCall& call) { return {clamp(call.input(0), call.input(1), call.input(2))}; }

/// A choice that is known leaves the other operand out of the graph.
std::optional<Value> chosen(const NodeCall& call) {
  const Value condition = call.input(0);
  if (condition.rank() != 0 || !call.graph().can_read(condition)) return std::nullopt;
  if (lengths_of(call.input(1)) != lengths_of(call.input(2))) return std::nullopt;
  return call.input(call.number(0) != 0 ? 1 : 2);
}

template <bool by_rows>
Results select_node(NodeCall& call) {
  if (const auto known = chosen(call)) return {*known};
  const std::vector<Value> x = call.inputs(0, 3);
  return {by_rows ? select_rows(x[0], x[1], x[2]) : select(x[0], x[1], x[2])};
}

Results cast_node(NodeCall& call) {
  call.attributes.ignore({"SrcT", "Truncate"});  // Floats stay float32, so there is nothing to truncate.
  return {cast(call.input(0), call.attributes.dtype("DstT"))};
}

/// The bits of floats, of which only the sign can be asked. Keras 3's argmax tells -0 from 0 by it.
struct FloatBits : Opaque {
  explicit FloatBits(Value own) : floats(std::move(own)) {}
  Value floats;
};

Results bitcast_node(NodeCall& call) {
  constexpr std::uint64_t kFloat32 = 1;
  if (call.attributes.required("T").type() != kFloat32 || call.attributes.dtype("type") != DType::i32) {
    refuse("this operation is not supported");
  }
  return {Operand(std::make_shared<const FloatBits>(call.input(0)))};
}

/// NaN counts as positive: which sign it has is left to the processor anyway.
Results sign_bit_node(NodeCall& call) {
  const auto* bits = call.operand(0).as<FloatBits>();
  if (bits == nullptr || call.input(1).rank() != 0 || call.integer(1) != INT32_MIN)
    refuse("this operation is not supported");
  const Value below_zero = binary(B::less, bits->floats, 0);
  return {zero_unless(logical_or(below_zero, binary(B::less, unary(bits->floats, F::reciprocal), 0)), call.input(1))};
}

template <int element>
Results filled_like_node(NodeCall& call) {
  const Value x = call.input(0);
  if (x.dtype == DType::string && element == 0) return {full(lengths_of(x), string_scalar(call.graph(), ""))};
  return {full(lengths_of(x), call.graph().scalar(element, x.dtype))};
}

/// Rounds to the grid of a quantised type, after shifting the range so that the grid holds 0.
Results fake_quantize(NodeCall& call, const std::vector<double>& lows, const std::vector<double>& highs,
                      const Shape& shape) {
  const std::int64_t bits = call.attributes.integer("num_bits", 8);
  if (bits < 2 || bits > 16 || lows.size() != highs.size()) refuse("its range is not supported");
  const float first = call.attributes.flag("narrow_range", false) ? 1 : 0;
  const auto last = static_cast<float>((1 << bits) - 1);
  std::vector<double> starts;
  std::vector<double> ends;
  std::vector<double> steps;
  std::vector<double> inverse_steps;
  for (std::size_t i = 0; i < lows.size(); ++i) {
    const auto low = static_cast<float>(lows[i]);
    const auto high = static_cast<float>(highs[i]);
    if (!(low < high)) refuse("its range is empty");
    const float step = (high - low) / (last - first);
    const float zero = std::clamp(std::round(first - low / step), first, last);
    starts.push_back((first - zero) * step);
    ends.push_back((last - zero) * step);
    steps.push_back(step);
    inverse_steps.push_back((last - first) / (high - low));
  }
  GraphBuilder& graph = call.graph();
  const Value start = graph.literal(starts, shape);
  const Value offset = clamp(float_input(call, 0), start, graph.literal(ends, shape)) - start;
  const Value level = unary(offset * graph.literal(inverse_steps, shape) + 0.5, F::floor);
  return {level * graph.literal(steps, shape) + start};
}

Results fake_quantize_by_inputs(NodeCall& call) {
  const std::vector<double> lows = call.numbers(1);
  return fake_quantize(call, lows, call.numbers(2), call.input(1).shape);
}

Results fake_quantize_by_attributes(NodeCall& call) {
  return fake_quantize(call, {call.attributes.number("min", -6)}, {call.attributes.number("max", 6)}, {});
}

constexpr Rule kElementwiseRules[] = {
    {"Abs", unary_node<F::abs>},
    {"Sign", unary_node<F::sign>},
    {"Square", unary_node<F::square>},
    {"Sqrt", unary_node<F::sqrt>},
    {"Rsqrt", unary_node<F::rsqrt>},
    {"Reciprocal", unary_node<F::reciprocal>},
    {"Exp", unary_node<F::exp>},
    {"Expm1", unary_node<F::expm1>},
    {"Log", unary_node<F::log>},
    {"Log1p", unary_node<F::log1p>},
    {"Erf", unary_node<F::erf>},
    {"Erfc", unary_node<F::erfc>},
    {"Sin", unary_node<F::sin>},
    {"Cos", unary_node<F::cos>},
    {"Tan", unary_node<F::tan>},
    {"Asin", unary_node<F::asin>},
    {"Acos", unary_node<F::acos>},
    {"Atan", unary_node<F::atan>},
    {"Sinh", unary_node<F::sinh>},
    {"Cosh", unary_node<F::cosh>},
    {"Tanh", unary_node<F::tanh>},
    {"Asinh", unary_node<F::asinh>},
    {"Acosh", unary_node<F::acosh>},
    {"Atanh", unary_node<F::atanh>},
    {"Floor", unary_node<F::floor>},
    {"Ceil", unary_node<F::ceil>},
    {"Sigmoid", unary_node<F::sigmoid>},
    {"Softplus", unary_node<F::softplus>},
    {"Softsign", unary_node<F::softsign>},
    {"Inv", unary_node<F::reciprocal>},
    {"Neg", unary_node<F::negate>},
    {"Round", unary_node<F::round>},
    {"Rint", unary_node<F::round>},
    {"Relu", rectifier_node<kRelu>},
    {"Relu6", rectifier_node<kRelu6>},
    {"Elu", activation_node<kElu>},
    {"Selu", activation_node<kSelu>},
    {"LeakyRelu", leaky_relu_node},
    {"IsNan", node_of_one<is_nan>},
    {"IsInf", node_of_one<is_infinite>},
    {"IsFinite", node_of_one<is_finite>},
    {"LogicalNot", node_of_one<logical_not>},
    {"Add", node_of_two<add_or_join>},
    {"AddV2", node_of_two<add_or_join>},
    {"Sub", binary_node<B::subtract>},
    {"Mul", binary_node<B::multiply>},
    {"Div", node_of_two<divide_in_type>},
    {"RealDiv", node_of_two<divide_in_type>},
    {"TruncateDiv", binary_node<B::truncate_divide>},
    {"FloorDiv", binary_node<B::floor_divide>},
    {"FloorMod", binary_node<B::modulo>},
    {"Mod", binary_node<B::truncate_modulo>},
    {"TruncateMod", binary_node<B::truncate_modulo>},
    {"Pow", binary_node<B::power>},
    {"Minimum", binary_node<B::minimum>},
    {"Maximum", binary_node<B::maximum>},
    {"SquaredDifference", binary_node<B::squared_difference>},
    {"Atan2", binary_node<B::atan2>},
    {"DivNoNan", node_of_two<divide_no_nan>},
    {"MulNoNan", node_of_two<multiply_no_nan>},
    {"Xdivy", node_of_two<x_divided_by_y>},
    {"Xlogy", node_of_two<x_log_y>},
    {"Xlog1py", node_of_two<x_log1p_y>},
    {"Equal", binary_node<B::equal>},
    {"NotEqual", binary_node<B::not_equal>},
    {"Less", binary_node<B::less>},
    {"LessEqual", binary_node<B::less_equal>},
    {"Greater", binary_node<B::greater>},
    {"GreaterEqual", binary_node<B::greater_equal>},
    {"ApproximateEqual", approximate_equal_node},
    {"LogicalAnd", node_of_two<logical_and>},
    {"LogicalOr", node_of_two<logical_or>},
    {"AddN", add_n_node},
    {"BiasAdd", bias_add_node},
    {"BiasAddV1", bias_add_node},
    {"ClipByValue", clip_node},
    {"Select", select_node<true>},
    {"SelectV2", select_node<false>},
    {"Cast", cast_node},
    {"Bitcast", bitcast_node},
    {"BitwiseAnd", sign_bit_node},
    {"Snapshot", node_of_one<unchanged>},
    {"DeepCopy", node_of_one<unchanged>},
    {"ZerosLike", filled_like_node<0>},
    {"OnesLike", filled_like_node<1>},
    {"FakeQuantWithMinMaxArgs", fake_quantize_by_attributes},
    {"FakeQuantWithMinMaxVars", fake_quantize_by_inputs},
    {"FakeQuantWithMinMaxVarsPerChannel", fake_quantize_by_inputs},
};

}  // namespace

Rules elementwise_rules() { return kElementwiseRules; }

}  // namespace weightmap::converter::lowering::tf
