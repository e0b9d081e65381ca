// Adapters for the operators that mean the same in several dialects. Each reads its arguments and calls an operator.
#pragma once

#include "converter/src/frontends/keras/calls/operator_call.h"
#include "converter/src/graph/refusal.h"
#include "converter/src/operators/activations.h"
#include "converter/src/operators/formulas.h"
#include "converter/src/operators/network.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/slicing.h"
#include "converter/src/operators/statistics.h"

namespace weightmap::converter::lowering::adapt {

using B = BinaryFunction;
using F = UnaryFunction;
using R = ReduceFunction;

// Readers of arguments that several adapters have.

std::pair<Value, Value> two_operands(OperatorCall& call);
/// Arguments 1 and 2 of a `where`.
std::pair<Value, Value> two_choices(OperatorCall& call);
/// Argument 1, or else all axes.
Integers reduced_axes(OperatorCall& call, const Value& x);
KeepDims keep_dims(OperatorCall& call, std::size_t position);
SliceMasks slice_masks(OperatorCall& call);
/// A height and a width, for images that hold floats.
Lengths image_size(OperatorCall& call, const Value& images);
/// `amounts` has a pair for each axis.
Value padded(OperatorCall& call, const Operand& amounts, std::size_t position_of_element);

inline KerasTensors results_of(const std::vector<Value>& values) { return {values.begin(), values.end()}; }

// Elementwise.

template <F function>
KerasTensors unary(OperatorCall& call) {
  const Value x = call.x();
  if (is_integer(x.dtype) && (function == F::round || function == F::reciprocal)) refuse("its operand holds integers");
  return {lowering::unary(x, function)};
}

template <const Unary& function>
KerasTensors activation(OperatorCall& call) {
  return {lowering::unary(call.x(), function)};
}

template <Value (*function)(const Value&)>
KerasTensors of_one(OperatorCall& call) {
  return {function(call.x())};
}

template <B function>
KerasTensors binary(OperatorCall& call) {
  call.arguments.ignore("incompatible_shape_error");
  const auto [a, b] = two_operands(call);
  return {lowering::binary(function, a, b)};
}

template <Value (*function)(const Value&, const Value&)>
KerasTensors of_two(OperatorCall& call) {
  const auto [a, b] = two_operands(call);
  return {function(a, b)};
}

template <int element>
KerasTensors filled_like(OperatorCall& call) {
  call.arguments.ignore("optimize");
  const Value x = call.x();
  return {lowering::cast(lowering::filled_like(x, element), call.dtype(1, "dtype").value_or(x.dtype))};
}

template <int element>
KerasTensors filled(OperatorCall& call) {
  const Lengths lengths = call.lengths(call.arguments.take(0, "shape"));
  return {full(lengths, call.graph.scalar(element, call.dtype(1, "dtype").value_or(DType::f32)))};
}

KerasTensors identity(OperatorCall& call);
KerasTensors ensure_shape(OperatorCall& call);
/// To Keras, a cast to the type that a tensor has gives that very tensor.
KerasTensors cast(OperatorCall& call);
KerasTensors clip(OperatorCall& call);
KerasTensors where(OperatorCall& call);
KerasTensors where_by_rows(OperatorCall& call);
KerasTensors bias_add(OperatorCall& call);
KerasTensors leaky_relu(OperatorCall& call);
KerasTensors one_hot(OperatorCall& call);

template <bool logarithm>
KerasTensors softmax(OperatorCall& call) {
  const Value x = call.x();
  return {lowering::softmax(x, call.integers(1, "axis dim").value_or(Integers{-1}), logarithm)};
}

// Reductions and products.

template <Value (*function)(const Value&, const Integers&, KeepDims)>
KerasTensors reduction(OperatorCall& call) {
  const Value x = call.x();
  const Integers axes = reduced_axes(call, x);
  return {function(x, axes, keep_dims(call, 2))};
}

template <R function>
KerasTensors reduce(OperatorCall& call) {
  const Value x = call.x();
  const Integers axes = reduced_axes(call, x);
  return {lowering::reduce(function, x, axes, keep_dims(call, 2))};
}

/// TensorFlow's ArgMax and ArgMin.
template <R function>
KerasTensors position_of(OperatorCall& call) {
  const Value x = call.x();
  const Value found = lowering::reduce(function, x, {call.integer(1, "axis dimension", 0)});
  return {lowering::cast(found, call.dtype(kKeyword, "output_type").value_or(DType::i64))};
}

/// TensorFlow's, whose mean of integers is an integer.
KerasTensors float_mean(OperatorCall& call);
KerasTensors norm(OperatorCall& call);
KerasTensors moments(OperatorCall& call);
KerasTensors matmul(OperatorCall& call);
KerasTensors tensordot(OperatorCall& call);
KerasTensors einsum(OperatorCall& call);

// Shapes and parts.

KerasTensors shape(OperatorCall& call);
KerasTensors range(OperatorCall& call);
KerasTensors fill(OperatorCall& call);
KerasTensors reshape(OperatorCall& call);
KerasTensors broadcast_to(OperatorCall& call);
KerasTensors expand_dims(OperatorCall& call);
KerasTensors squeeze(OperatorCall& call);
KerasTensors transpose(OperatorCall& call);
KerasTensors depth_to_space(OperatorCall& call);
KerasTensors space_to_depth(OperatorCall& call);
KerasTensors concatenate(OperatorCall& call);
KerasTensors stack(OperatorCall& call);
KerasTensors unstack(OperatorCall& call);
KerasTensors tile(OperatorCall& call);
KerasTensors repeat(OperatorCall& call);
/// TensorFlow's, whose amounts are argument 1.
KerasTensors pad(OperatorCall& call);
KerasTensors resize(OperatorCall& call);
KerasTensors get_item(OperatorCall& call);
KerasTensors strided_slice(OperatorCall& call);
KerasTensors slice(OperatorCall& call);
/// TensorFlow's, into a number of parts or by their sizes.
KerasTensors split(OperatorCall& call);
KerasTensors flip(OperatorCall& call);
KerasTensors roll(OperatorCall& call);
/// TensorFlow's, which takes no negative index.
KerasTensors gather(OperatorCall& call);

// Choosing and accumulating cells.

KerasTensors top_k(OperatorCall& call);
KerasTensors take_along_axis(OperatorCall& call);
/// TensorFlow's, which runs along axis 0 by default. Keras's flattens its operand instead.
KerasTensors running_total(OperatorCall& call, bool product);
KerasTensors keras_running_total(OperatorCall& call, bool product);
template <KerasTensors (*total)(OperatorCall&, bool), bool product>
KerasTensors running(OperatorCall& call) {
  return total(call, product);
}
KerasTensors dot_product_attention(OperatorCall& call);

// Images.

/// TensorFlow's, whose settings have an entry for the batch and the channels too.
KerasTensors extract_patches(OperatorCall& call);
KerasTensors keras_extract_patches(OperatorCall& call);
KerasTensors rgb_to_grayscale(OperatorCall& call);
/// TensorFlow 1's, which does not sample at the centres of pixels.
KerasTensors resize_images(OperatorCall& call);
/// `keras.ops.conv`, whose kernel tells the rank, and the backend's, of which each has its own.
KerasTensors keras_conv(OperatorCall& call);
KerasTensors backend_conv(OperatorCall& call, std::int64_t spatial_rank);
template <std::int64_t spatial_rank>
KerasTensors backend_conv(OperatorCall& call) {
  return backend_conv(call, spatial_rank);
}
// Those of `tf.nn`.
KerasTensors conv1d(OperatorCall& call);
KerasTensors conv2d(OperatorCall& call);
KerasTensors max_pool2d(OperatorCall& call);
KerasTensors average_pool2d(OperatorCall& call);
KerasTensors batch_normalization(OperatorCall& call);
KerasTensors adaptive_max_pool(OperatorCall& call);
KerasTensors adaptive_average_pool(OperatorCall& call);

}  // namespace weightmap::converter::lowering::adapt
