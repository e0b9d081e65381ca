// Arithmetic, logic, activations and casts.
#include <cmath>

#include "converter/src/frontends/keras/calls/operators.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

using B = BinaryFunction;
using F = UnaryFunction;

template <F function>
Results plain(OperatorCall& call) {
  const Value x = call.x();
  if (function == F::round && call.integer(kKeyword, "decimals", 0) != 0) refuse("it rounds to decimals");
  if (is_integer(x.dtype) && (function == F::round || function == F::reciprocal)) refuse("its operand holds integers");
  return {unary(x, function)};
}

std::pair<Tensor, Tensor> operands(OperatorCall& call) {
  const Operand& first = call.arguments.take(0, "x x1");
  return call.pair(first, call.arguments.take(1, "y x2"));
}

Results combined(OperatorCall& call, B function) {
  call.arguments.ignore("incompatible_shape_error");
  const auto [a, b] = operands(call);
  Tensor result = binary(function, a.value, b.value);
  if (function == B::multiply && a.lengths.size() == 1 && b.lengths.size() == 1) {
    result.lengths = {a.lengths.front().times(b.lengths.front())};
  }
  return {result};
}

template <B function>
Results arithmetic(OperatorCall& call) {
  return combined(call, function);
}

Results modulo(OperatorCall& call) {
  if (call.dialect == Dialect::node) refuse("operator 'Mod' is not supported");  // It truncates.
  return combined(call, B::modulo);
}

template <Value (*function)(const Value&, const Value&)>
Results composed(OperatorCall& call) {
  const auto [a, b] = operands(call);
  return {function(a.value, b.value)};
}

Value differs(const Value& a, const Value& b) {
  const Value first = as_truth(a);
  return binary(B::not_equal, first, as_truth(b));
}

Value divide_or_zero(const Value& a, const Value& b) { return zero_unless(b, a / b); }

Results not_operator(OperatorCall& call) { return {logical_not(call.x())}; }

Results add_all(OperatorCall& call) {
  const Results terms = call.list(call.arguments.positional_count());
  Value sum = terms.front().value;
  for (std::size_t i = 1; i < terms.size(); ++i) sum = sum + terms[i].value;
  return {sum};
}

Results bias_add(OperatorCall& call) {
  if (!call.text(2, "data_format", "NHWC").ends_with('C')) refuse("its data format is not supported");
  const Value x = call.value(0, "value");
  return {x + call.value(1, "bias")};
}

Results clip_operator(OperatorCall& call) {
  const Value x = call.value(0, "x t");
  const Operand& low = call.arguments.take(1, "clip_value_min x_min");
  const Operand& high = call.arguments.take(2, "clip_value_max x_max");
  const auto is_number = [](const Operand& bound) {
    return bound.kind == Operand::Kind::constant && bound.json().is_number();
  };
  if (x.dtype == DType::f32 && is_number(low) && is_number(high) && low.json().as_number() <= high.json().as_number()) {
    return {clip(x, low.json().as_number(), high.json().as_number())};
  }
  const Value capped = binary(B::minimum, x, call.tensor(high, x.dtype).value);
  return {binary(B::maximum, capped, call.tensor(low, x.dtype).value)};
}

Results where(OperatorCall& call) {
  Value condition = call.value(0, "condition");
  const Operand& first = call.arguments.take(1, "x x1");
  const auto [a, b] = call.pair(first, call.arguments.take(2, "y x2"));
  // The older form takes a vector as a choice of rows.
  const bool by_rows = keras::is_one_of(call.name, "Select compat.v1.where") && condition.rank() == 1;
  while (by_rows && condition.rank() < a.value.rank()) condition = expand(condition, -1);
  return {select(condition, a.value, b.value)};
}

Results cast_operator(OperatorCall& call) {
  call.arguments.ignore("Truncate dtype_hint");
  const Operand& operand = call.arguments.take(0, "x value");
  Tensor x = call.tensor(operand);
  const DType dtype = call.dtype(1, "dtype DstT").value_or(x.value.dtype);
  if (dtype == x.value.dtype && call.dialect != Dialect::node) x.same_as = operand.tensor;
  x.value = cast(x.value, dtype);
  if (!is_integer(x.value.dtype)) x.lengths.clear();
  return {x};
}

Results identity(OperatorCall& call) { return {call.tensor(call.arguments.take(0, "x input variable"))}; }

Results ensure_shape(OperatorCall& call) {
  call.arguments.take(1, "shape");
  return identity(call);
}

Results tangent(OperatorCall& call) {
  const Value x = call.x();
  const Value sine = unary(x, F::sin);
  return {sine / unary(x, F::cos)};
}

template <int base>
Results logarithm_to(OperatorCall& call) {
  return {unary(call.x(), F::log) * (1 / std::log(base))};
}

Results scalar_mul(OperatorCall& call) {
  const Operand& scalar = call.arguments.take(0, "scalar");
  const auto [a, b] = call.pair(scalar, call.arguments.take(1, "x"));
  return {a.value * b.value};
}

Results one_hot(OperatorCall& call) {
  if (call.arguments.flag(kKeyword, "sparse")) refuse("its result is sparse");
  const Value ids = call.value(0, "x indices");
  const std::int64_t depth = call.integer(1, "depth num_classes");
  if (!is_integer(ids.dtype) || depth < 1) refuse("it needs integers and at least one class");
  const Value row = tile(call.graph.literal(std::vector{0.0}, {1}), {depth});
  const Value hits = binary(B::equal, expand(ids, -1), positions(call.graph, Length(row, 0)));
  const Value typed = cast(hits, call.dtype(kKeyword, "dtype").value_or(DType::f32));
  return {move_axis(typed, -1, call.integer(kKeyword, "axis", -1))};
}

Results full_like(OperatorCall& call) {
  const Value x = call.x();
  return {cast(filled_like(x, 1) * call.value(1, "fill_value"), call.dtype(2, "dtype").value_or(x.dtype))};
}

template <int element>
Results filled(OperatorCall& call) {
  call.arguments.ignore("optimize");
  const Value x = call.x();
  return {cast(filled_like(x, element), call.dtype(1, "dtype").value_or(x.dtype))};
}

/// An activation under the name that it has as an option: "HardSilu" is "hard_silu".
Results activation(OperatorCall& call) {
  std::string name;
  for (const char letter : call.name) {
    const bool capital = letter >= 'A' && letter <= 'Z';
    if (capital && !name.empty()) name += '_';
    name += capital ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  const auto refuse_other = [&](std::string_view keyword, double usual) {
    if (call.number(kKeyword, keyword, usual) != usual) refuse("its ", keyword, " is not the usual ", usual);
  };
  refuse_other("beta", 1);
  refuse_other("threshold", 0.5);
  refuse_other("b", 4);
  refuse_other("axis", -1);
  return {find_activation(name, Generation::keras3).value().apply(as_float(call.x()))};
}

Results relu_operator(OperatorCall& call) {
  const double slope = call.number(kKeyword, "negative_slope", 0);
  const double max_value = call.number(kKeyword, "max_value", kInfinity);
  return {unary(call.x(), relu(slope, max_value, call.number(kKeyword, "threshold", 0)))};
}

Results leaky_relu(OperatorCall& call) {
  return {unary(call.x(), relu(call.number(1, "alpha negative_slope", 0.2), kInfinity, 0))};
}

Results elu(OperatorCall& call) {
  const double alpha = call.number(kKeyword, "alpha", 1);
  return {unary(call.x(), {F::elu, alpha, 1, call.name == "Celu" ? alpha : 1})};
}

Results gelu(OperatorCall& call) {
  return {
      unary(call.x(), call.arguments.flag(1, "approximate", call.dialect == Dialect::keras) ? F::gelu_tanh : F::gelu)};
}

template <bool logarithm>
Results softmax_operator(OperatorCall& call) {
  const Value x = call.x();
  const Integers unnamed = call.dialect == Dialect::keras ? count_from(0, x.rank()) : Integers{-1};
  return {softmax(x, call.integers(1, "axis dim").value_or(unnamed), logarithm)};
}

constexpr OperatorRule kElementwiseRules[] = {
    {"exp Exp", plain<F::exp>},
    {"expm1 Expm1", plain<F::expm1>},
    {"log Log", plain<F::log>},
    {"log1p Log1p", plain<F::log1p>},
    {"sqrt Sqrt", plain<F::sqrt>},
    {"rsqrt Rsqrt", plain<F::rsqrt>},
    {"reciprocal Reciprocal", plain<F::reciprocal>},
    {"erf Erf", plain<F::erf>},
    {"sin Sin", plain<F::sin>},
    {"cos Cos", plain<F::cos>},
    {"tan Tan", tangent},
    {"Log2", logarithm_to<2>},
    {"Log10", logarithm_to<10>},
    {"floor Floor", plain<F::floor>},
    {"ceil Ceil", plain<F::ceil>},
    {"round rint Round Rint", plain<F::round>},
    {"negative Neg Negative", plain<F::negate>},
    {"abs Abs Absolute", plain<F::abs>},
    {"square Square", plain<F::square>},
    {"sign Sign", plain<F::sign>},
    {"add Add AddV2", arithmetic<B::add>},
    {"subtract Sub Subtract", arithmetic<B::subtract>},
    {"multiply Mul Multiply", arithmetic<B::multiply>},
    {"divide truediv realdiv RealDiv Divide TrueDivide", arithmetic<B::divide>},
    {"divide_no_nan DivNoNan DivideNoNan", composed<divide_or_zero>},
    {"pow Pow Power", arithmetic<B::power>},
    {"minimum Minimum", arithmetic<B::minimum>},
    {"maximum Maximum", arithmetic<B::maximum>},
    {"squared_difference SquaredDifference", arithmetic<B::squared_difference>},
    {"floordiv compat.v1.floor_div FloorDiv FloorDivide", arithmetic<B::floor_divide>},
    {"floormod FloorMod", arithmetic<B::modulo>},
    {"Mod", modulo},
    {"equal eq Equal", arithmetic<B::equal>},
    {"not_equal ne NotEqual", arithmetic<B::not_equal>},
    {"less Less", arithmetic<B::less>},
    {"less_equal LessEqual", arithmetic<B::less_equal>},
    {"greater Greater", arithmetic<B::greater>},
    {"greater_equal GreaterEqual", arithmetic<B::greater_equal>},
    {"logical_and LogicalAnd", composed<logical_and>},
    {"logical_or LogicalOr", composed<logical_or>},
    {"logical_xor LogicalXor", composed<differs>},
    {"logical_not LogicalNot", not_operator},
    {"scalar_mul compat.v1.math.scalar_mul", scalar_mul},
    {"one_hot OneHot", one_hot},
    {"ensure_shape EnsureShape", ensure_shape},
    {"FullLike", full_like},
    {"add_n AddN", add_all},
    {"bias_add BiasAdd", bias_add},
    {"clip_by_value Clip ClipByValue", clip_operator},
    {"where compat.v1.where Where Select SelectV2", where},
    {"cast convert_to_tensor Cast ConvertToTensor", cast_operator},
    {"identity stop_gradient Identity StopGradient Copy", identity},
    {"zeros_like compat.v1.zeros_like ZerosLike", filled<0>},
    {"ones_like compat.v1.ones_like OnesLike", filled<1>},
    {"relu6 selu sigmoid log_sigmoid silu swish tanh softplus softsign Relu6 Selu Sigmoid HardSigmoid LogSigmoid "
     "SparseSigmoid Silu HardSilu Tanh HardTanh Softplus Softsign Mish TanhShrink SoftShrink HardShrink Squareplus "
     "SparsePlus Glu Sparsemax",
     activation},
    {"relu Relu ReLU", relu_operator},
    {"leaky_relu LeakyRelu", leaky_relu},
    {"elu Elu Celu", elu},
    {"gelu Gelu", gelu},
    {"softmax compat.v1.math.softmax compat.v1.nn.softmax Softmax", softmax_operator<false>},
    {"log_softmax compat.v1.math.log_softmax LogSoftmax", softmax_operator<true>},
};

}  // namespace

std::span<const OperatorRule> elementwise_operators() { return kElementwiseRules; }

}  // namespace weightmap::converter::lowering
