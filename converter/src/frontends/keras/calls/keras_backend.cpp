// The functions of `keras.backend`, which only definitions call. They follow its TensorFlow backend.
#include <algorithm>

#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/frontends/keras/calls/dialects.h"
#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/images.h"
#include "converter/src/operators/einsum.h"

namespace weightmap::converter::lowering {
namespace adapt::backend {
namespace {

constexpr Unary kSteepHardSigmoid{F::hard_sigmoid, 0.2, 0.5};

Value sqrt_from_zero(const Value& x) { return lowering::unary(lowering::clip(as_float(x), 0, kInfinity), F::sqrt); }
Value flatten(const Value& x) { return merge_axes(x, 0, x.rank()); }
Value flatten_examples(const Value& x) { return merge_axes(x, x.axis(0) + 1, x.rank() - 1); }
Value mean(const Value& x, const Integers& axes, KeepDims keep) { return lowering::reduce(R::mean, x, axes, keep); }

bool channels_come_first(OperatorCall& call, std::size_t position) {
  const std::string_view format = call.text(position, "data_format", "channels_last");
  if (format != "channels_last" && format != "channels_first") refuse("there is no data format ", quote(format));
  return format == "channels_first";
}

KerasTensors power(OperatorCall& call) {
  const Operand& base = call.arguments.take(0, "x");
  const auto [x, exponent] = call.pair(base, call.arguments.take(1, "a"));
  return {lowering::binary(B::power, x, exponent)};
}

KerasTensors clip_between(OperatorCall& call) {
  const Value x = call.x();
  const Operand& low = call.arguments.take(1, "min_value");
  const Operand& high = call.arguments.take(2, "max_value");
  if (x.dtype == DType::f32 && low.kind == Operand::Kind::constant && high.kind == Operand::Kind::constant &&
      !low.json().is_array() && !high.json().is_array()) {
    const double least = call.number(1, "min_value", -kInfinity);
    return {lowering::clip(x, least, std::max(least, call.number(2, "max_value", kInfinity)))};
  }
  const Value capped = high.is_none() ? x : lowering::binary(B::minimum, x, call.value(high, x.dtype));
  return {low.is_none() ? capped : lowering::binary(B::maximum, capped, call.value(low, x.dtype))};
}

/// Truth values count as floats, but the mean of integers would be rounded.
template <Value (*function)(const Value&, const Integers&, KeepDims)>
KerasTensors statistic(OperatorCall& call) {
  const Value x = call.x();
  if (is_integer(x.dtype)) refuse("it averages integers");
  const Integers axes = reduced_axes(call, x);
  return {function(as_float(x), axes, keep_dims(call, 2))};
}

template <R function>
KerasTensors last_axis_position(OperatorCall& call) {
  const Value x = call.x();
  return {lowering::cast(lowering::reduce(function, x, {call.integer(1, "axis", -1)}), DType::i64)};
}

KerasTensors rectify(OperatorCall& call) {
  const double slope = call.number(1, "alpha negative_slope", 0);
  const double max_value = call.number(2, "max_value", kInfinity);
  const Unary function = keras_relu(call.quirks, slope, max_value, call.number(3, "threshold", 0));
  return {lowering::unary(call.x(), function)};
}

KerasTensors exponential_unit(OperatorCall& call) {
  const Value x = call.x();
  return {lowering::unary(x, {F::elu, call.number(1, "alpha", 1), 1, 1})};
}

KerasTensors unit_vectors(OperatorCall& call) {
  const Value x = call.x();
  return {unit_length(x, reduced_axes(call, x), 1e-6)};
}

KerasTensors dot_product(OperatorCall& call) {
  const Value x = call.value(0, "x");
  const Value y = call.value(1, "y");
  if (y.rank() == 2 && x.rank() > 1) return {lowering::matmul(x, y)};
  return {lowering::tensordot(x, {-1}, y, {y.rank() == 1 ? -1 : -2})};
}

/// Up to Keras 2.2.4 it is a `matmul` that looks only at whether each axis is the last, by its positive number.
Value early_batch_dot(Value x, Value y, const Integers& axes) {
  if (x.rank() == 2 && y.rank() == 2) {
    if (axes.front() != axes.back()) refuse("its axes differ");
    return expand(lowering::reduce(R::sum, x * y, {axes.front()}), 1);
  }
  const std::int64_t added = std::abs(x.rank() - y.rank());
  const std::int64_t first_added = x.rank() > y.rank() ? x.rank() + y.rank() - 3 : x.rank() - 1;
  while (x.rank() < y.rank()) x = expand(x, -1);
  while (y.rank() < x.rank()) y = expand(y, -1);
  if (axes.front() != x.rank() - 1) x = move_axis(x, -1, -2);
  Value product = lowering::matmul(x, y, axes.back() == y.rank() - 1);
  if (added > 0) product = lowering::squeeze(product, count_from(first_added, first_added + added));
  return product.rank() == 1 ? expand(product, 1) : product;
}

KerasTensors batch_dot(OperatorCall& call) {
  const Value x = as_float(call.value(0, "x"));
  const Value y = as_float(call.value(1, "y"));
  const bool early = call.quirks.has(keras::quirk::batch_dot_is_surely_matmul);
  const Integers axes =
      call.integers(2, "axes").value_or(Integers{x.rank() - 1, y.rank() == 2 && !early ? 1 : y.rank() - 2});
  if (axes.empty() || axes.size() > 2 || x.rank() < 2 || y.rank() < 2) refuse("its axes do not pair up");
  if (early) return {early_batch_dot(x, y, axes)};
  if (!call.quirks.has(keras::quirk::dot_has_one_batch_axis) &&
      (x.rank() > 3 || y.rank() > 3 || axes.front() < 0 || axes.back() < 0)) {
    refuse(
        "what it means for a negative axis or more than three axes depends on a release that the file does not "
        "tell; write it with matmul or einsum");
  }
  return {batched_dot(x, axes.front(), y, axes.back())};
}

KerasTensors add_bias(OperatorCall& call) {
  const Value x = call.x();
  const Value bias = call.value(1, "bias");
  if (bias.rank() != 1 && bias.rank() != x.rank() - 1) refuse("its bias has ", bias.rank(), " axes");
  if (!channels_come_first(call, 2)) return {x + bias};
  // Keras reshapes the bias, where one would expect it to move the channels.
  Lengths lengths = joined({Length(bias, -1)}, lengths_of(bias, 0, bias.rank() - 1));
  lengths.resize(x.axis(-1), 1);
  return {x + lowering::reshape(bias, lengths)};
}

KerasTensors choose(OperatorCall& call) {
  Value condition = call.value(0, "condition");
  const Operand& first = call.arguments.take(1, "then_expression");
  const auto [a, b] = call.pair(first, call.arguments.take(2, "else_expression"));
  if (condition.rank() == 1 && a.rank() > 1 && !call.quirks.has(keras::quirk::may_run_on_tensorflow1)) {
    refuse("releases differ about a vector of conditions; use where()");
  }
  while (condition.rank() < a.rank()) condition = expand(condition, -1);
  return {select(condition, a, b)};
}

KerasTensors constant(OperatorCall& call) {
  const Value x = lowering::cast(call.value(0, "value"), call.dtype(1, "dtype").value_or(DType::f32));
  const Lengths lengths = call.lengths(2, "shape");
  if (lengths.empty()) return {x};
  return {x.rank() == 0 ? full(lengths, x) : lowering::reshape(x, lengths)};
}

KerasTensors join(OperatorCall& call) {
  const std::vector<Value> parts = call.values(0, "tensors");
  return {lowering::concatenate(parts, call.integer(1, "axis", -1))};
}

KerasTensors add_axis(OperatorCall& call) {
  const Value x = call.x();
  return {expand(x, call.integer(1, "axis", -1))};
}

KerasTensors permute_dimensions(OperatorCall& call) {
  const Value x = call.x();
  return {lowering::transpose(x, call.integers(1, "pattern").value_or(Integers()))};
}

KerasTensors repeat_rows(OperatorCall& call) {
  const Value x = call.x();
  x.expect_rank(2);
  return {lowering::tile(expand(x, 1), {1, call.length(call.arguments.take(1, "n")).value_or(0), 1})};
}

KerasTensors repeat_elements(OperatorCall& call) {
  const Value x = call.x();
  const std::int64_t count = call.integer(1, "rep");
  return {repeat_each(x, call.integer(2, "axis"), count)};
}

KerasTensors tile_by(OperatorCall& call) {
  const Value x = call.x();
  return {tile_aligned(x, call.lengths(call.arguments.take(1, "n")))};
}

KerasTensors reverse_axes(OperatorCall& call) {
  const Value x = call.x();
  return {lowering::flip(x, call.integers(1, "axes").value_or(Integers()))};
}

KerasTensors gather_rows(OperatorCall& call) {
  const Value table = call.value(0, "reference");
  return {lowering::gather(table, call.value(1, "indices"), 0, false)};
}

KerasTensors temporal_padding(OperatorCall& call) {
  const Value x = call.x();
  x.expect_rank(3);
  const Integers sides = call.integers(1, "padding").value_or(Integers{1, 1});
  if (sides.size() != 2) refuse("its padding is not a pair");
  return {lowering::pad(x, {0, sides[0], 0}, {0, sides[1], 0})};
}

KerasTensors spatial_2d_padding(OperatorCall& call) {
  const Value x = call.x();
  x.expect_rank(4);
  const Operand& given = call.arguments.take(1, "padding");
  const std::vector<Operand> pairs = given.elements();
  Lengths before(4, 0);
  Lengths after(4, 0);
  const std::size_t first = channels_come_first(call, 2) ? 2 : 1;
  for (std::size_t i = 0; i < 2; ++i) {
    const Lengths sides = given.is_none() ? Lengths{1, 1} : pairs.size() == 2 ? call.lengths(pairs[i]) : Lengths();
    if (sides.size() != 2) refuse("its padding is not two pairs");
    before[first + i] = sides[0];
    after[first + i] = sides[1];
  }
  return {lowering::pad(x, before, after)};
}

KerasTensors resize_images(OperatorCall& call) {
  const Value x = as_float(call.x());
  x.expect_rank(4);
  const Integers factors{call.integer(1, "height_factor"), call.integer(2, "width_factor")};
  if (std::ranges::min(factors) < 1) refuse("a factor is below 1");
  const bool first = channels_come_first(call, 3);
  const auto interpolation = parse_interpolation(call.text(4, "interpolation", "nearest"));
  const bool centred =
      interpolation != schema::Interpolation::nearest && call.quirks.has(keras::quirk::upsampling_centres_pixels);
  const Value y = resize_by(first ? move_axis(x, 1, -1) : x, factors, interpolation,
                            centred ? schema::Sampling::half_pixel : schema::Sampling::asymmetric);
  return {first ? move_axis(y, -1, 1) : y};
}

constexpr NamedAdapter kBackendFunctions[] = {
    {"abs", unary<F::abs>},
    {"square", unary<F::square>},
    {"sqrt", of_one<sqrt_from_zero>},
    {"exp", unary<F::exp>},
    {"log", unary<F::log>},
    {"round", unary<F::round>},
    {"sign", unary<F::sign>},
    {"sin", unary<F::sin>},
    {"cos", unary<F::cos>},
    {"pow", power},
    {"clip", clip_between},
    {"maximum", binary<B::maximum>},
    {"minimum", binary<B::minimum>},
    {"equal", binary<B::equal>},
    {"not_equal", binary<B::not_equal>},
    {"less", binary<B::less>},
    {"less_equal", binary<B::less_equal>},
    {"greater", binary<B::greater>},
    {"greater_equal", binary<B::greater_equal>},
    {"switch", choose},
    {"cast", cast},
    {"cast_to_floatx", of_one<as_float>},
    {"identity", identity},
    {"stop_gradient", identity},
    {"relu", rectify},
    {"elu", exponential_unit},
    {"sigmoid", unary<F::sigmoid>},
    {"hard_sigmoid", activation<kSteepHardSigmoid>},
    {"tanh", unary<F::tanh>},
    {"softplus", unary<F::softplus>},
    {"softsign", unary<F::softsign>},
    {"softmax", softmax<false>},
    {"sum", reduce<R::sum>},
    {"prod", reduce<R::product>},
    {"max", reduce<R::maximum>},
    {"min", reduce<R::minimum>},
    {"mean", statistic<mean>},
    {"var", statistic<variance>},
    {"std", statistic<standard_deviation>},
    {"any", reduction<any_along>},
    {"all", reduction<all_along>},
    {"logsumexp", reduction<log_sum_exp>},
    {"argmax", last_axis_position<R::argmax>},
    {"argmin", last_axis_position<R::argmin>},
    {"cumsum", running<running_total, false>},
    {"cumprod", running<running_total, true>},
    {"l2_normalize", unit_vectors},
    {"dot", dot_product},
    {"batch_dot", batch_dot},
    {"bias_add", add_bias},
    {"conv1d", backend_conv<1>},
    {"conv2d", backend_conv<2>},
    {"conv3d", backend_conv<3>},
    {"constant", constant},
    {"zeros", filled<0>},
    {"ones", filled<1>},
    {"zeros_like", filled_like<0>},
    {"ones_like", filled_like<1>},
    {"arange", range},
    {"one_hot", one_hot},
    {"shape", shape},
    {"reshape", reshape},
    {"flatten", of_one<flatten>},
    {"batch_flatten", of_one<flatten_examples>},
    {"expand_dims", add_axis},
    {"squeeze", squeeze},
    {"transpose", transpose},
    {"permute_dimensions", permute_dimensions},
    {"concatenate", join},
    {"stack", stack},
    {"repeat", repeat_rows},
    {"repeat_elements", repeat_elements},
    {"tile", tile_by},
    {"reverse", reverse_axes},
    {"slice", slice},
    {"gather", gather_rows},
    {"temporal_padding", temporal_padding},
    {"spatial_2d_padding", spatial_2d_padding},
    {"resize_images", resize_images},
};
static_assert(has_distinct_names(kBackendFunctions));

}  // namespace
}  // namespace adapt::backend

Dialect keras_backend_functions() { return adapt::backend::kBackendFunctions; }

}  // namespace weightmap::converter::lowering
