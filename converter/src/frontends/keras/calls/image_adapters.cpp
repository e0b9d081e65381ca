// Adapters for the operators on images and volumes.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/operators/adaptive_pooling.h"
#include "converter/src/operators/patches.h"
#include "converter/src/operators/warping.h"

namespace weightmap::converter::lowering::adapt {
namespace {

/// Applies a function of a batch with its channels last to `x`, which is in the call's `data_format` and may be a
/// single example.
Value on_batch_of_images(OperatorCall& call, const Value& x, std::int64_t spatial_rank, std::size_t format_position,
                         const std::function<Value(const Value&)>& function) {
  const std::string_view format = call.text(format_position, "data_format", "channels_last");
  if (format != "channels_last" && format != "channels_first") refuse("its data_format is ", quote(format));
  const bool single = x.rank() == spatial_rank + 1;
  const Value batch = single ? expand(x, 0) : x;
  batch.expect_rank(spatial_rank + 2);
  const Value y = format == "channels_last" ? function(batch) : move_axis(function(move_axis(batch, 1, -1)), -1, 1);
  return single ? lowering::squeeze(y, {0}) : y;
}

/// A positive number for each of `rank` axes, from a list or from one for all.
Integers per_axis(Integers numbers, std::size_t rank) {
  if (numbers.size() == 1) numbers = Integers(rank, numbers.front());
  if (numbers.size() != rank || rank == 0 || std::ranges::min(numbers) < 1)
    refuse("its window does not fit its images");
  return numbers;
}

bool pads_to_same(OperatorCall& call, std::size_t position) {
  const std::string_view padding = call.text(position, "padding", "valid");
  if (padding == "same" || padding == "SAME") return true;
  if (padding != "valid" && padding != "VALID") refuse("its padding is ", quote(padding));
  return false;
}

KerasTensors pool_to_size(OperatorCall& call, schema::PoolFunction function) {
  const Value x = call.value(0, "inputs");
  const std::int64_t rank = std::max<std::int64_t>(x.rank() - 2, 1);
  const Integers size = per_axis(call.integers(1, "output_size").value_or(Integers()), rank);
  return {on_batch_of_images(call, x, rank, 2, [&](const Value& each) { return adaptive_pool(function, each, size); })};
}

/// `tf.nn` takes one number, a height and a width, or those between the batch's and the channels' 1.
Integers height_and_width(Integers numbers) {
  if (numbers.size() == 4 && numbers.front() == 1 && numbers.back() == 1) numbers = {numbers[1], numbers[2]};
  return per_axis(std::move(numbers), 2);
}

/// With the strides, padding and format that the functions of `tf.nn` share.
Window sliding_window(OperatorCall& call, Integers size, Integers dilations) {
  if (call.text(kKeyword, "data_format", "NHWC") != "NHWC") refuse("its data_format is not 'NHWC'");
  const Integers strides = height_and_width(call.integers(2, "strides").value_or(Integers()));
  return {height_and_width(std::move(size)),
          strides,
          height_and_width(std::move(dilations)),
          pads_to_same(call, 3),
          {0, 0},
          {0, 0}};
}

/// With the arguments that `keras.ops.conv` and the backend's functions share.
KerasTensors convolve(OperatorCall& call, const Value& x, const Value& kernel, bool is_causal) {
  if (x.dtype != DType::f32) refuse("its input holds ", x.dtype);
  if (kernel.rank() < 3 || kernel.rank() > 5) refuse("its kernel has ", kernel.rank(), " axes");
  x.expect_rank(kernel.rank());
  const std::int64_t rank = kernel.rank() - 2;
  Window window{known_shape(lengths_of(kernel, 0, rank)),
                per_axis(call.integers(2, "strides").value_or(Integers{1}), rank),
                per_axis(call.integers(5, "dilation_rate").value_or(Integers{1}), rank),
                !is_causal && pads_to_same(call, 3),
                Integers(rank, 0),
                Integers(rank, 0)};
  window.size = per_axis(std::move(window.size), rank);
  if (is_causal) window.before = {window.reach(0) - 1};
  if (call.quirks.has(keras::quirk::kernels_are_flipped) ||
      (window.same && call.quirks.has(keras::quirk::uneven_padding_may_differ))) {
    refuse("the file's backend convolves otherwise than TensorFlow");
  }
  return {on_batch_of_images(call, x, rank, 4,
                             [&](const Value& each) { return conv(each, as_float(kernel), {}, window, 1); })};
}

KerasTensors pool_by_window(OperatorCall& call, schema::PoolFunction function) {
  const Value x = call.value(0, "input value");
  if (x.dtype != DType::f32) refuse("its images hold ", x.dtype);
  x.expect_rank(4);
  return {pool(function, x, sliding_window(call, call.integers(1, "ksize").value_or(Integers()), {1}))};
}

}  // namespace

KerasTensors resize_images(OperatorCall& call) {
  constexpr std::array<std::string_view, 4> kMethods = {"bilinear", "nearest", "bicubic", "area"};  // By number.
  const Value images = call.value(0, "images");
  const Lengths size = image_size(call, images);
  const json::Value& given = call.arguments.take(2, "method").json();
  std::string_view method = given.is_null() ? kMethods.front() : given.text();
  if (given.is_integer() && given.as_integer() >= 0 && given.as_integer() < std::ssize(kMethods)) {
    method = kMethods.at(given.as_integer());
  }
  const bool aligns = call.arguments.flag(3, "align_corners");
  if (method == "area" && !aligns) return {resize_by_area(images, size[0], size[1])};
  if (method != "bilinear" && method != "nearest") {
    refuse("its method ", json::excerpt(given), aligns ? " with aligned corners" : "", " is not supported");
  }
  return {resize_to(images, size, method == "nearest" ? schema::Interpolation::nearest : schema::Interpolation::linear,
                    aligns ? schema::Sampling::align_corners : schema::Sampling::asymmetric)};
}

KerasTensors keras_conv(OperatorCall& call) {
  const Value x = call.value(0, "inputs");
  return convolve(call, x, call.value(1, "kernel"), false);
}

KerasTensors backend_conv(OperatorCall& call, std::int64_t spatial_rank) {
  const Value x = call.x();
  x.expect_rank(spatial_rank + 2);
  const bool is_causal = spatial_rank == 1 && call.text(3, "padding") == "causal";
  // The backend pads axis 1 for this, even where the channels lie there.
  if (is_causal && call.text(4, "data_format") == "channels_first") refuse("'causal' needs the channels last");
  return convolve(call, x, call.value(1, "kernel"), is_causal);
}

KerasTensors conv1d(OperatorCall& call) {
  const auto along_steps = [&](std::size_t position, std::string_view keywords) {
    Integers numbers = call.integers(position, keywords).value_or(Integers{1});
    if (numbers.size() == 3 && numbers.front() == 1 && numbers.back() == 1) numbers = {numbers[1]};
    return per_axis(std::move(numbers), 1);
  };
  const Value x = call.value(0, "input value");
  const Value kernel = call.value(1, "filters");
  if (x.dtype != DType::f32) refuse("its input holds ", x.dtype);
  x.expect_rank(3);
  kernel.expect_rank(3);
  const std::string_view format = call.text(kKeyword, "data_format", "NWC");
  if (format != "NWC" && format != "NHWC") refuse("its data_format is not 'NWC'");
  const Window window{{Length(kernel, 0).fixed()},
                      along_steps(2, "stride"),
                      along_steps(kKeyword, "dilations"),
                      pads_to_same(call, 3),
                      {0},
                      {0}};
  return {conv(x, as_float(kernel), {}, window, 1)};
}

KerasTensors conv2d(OperatorCall& call) {
  const Value x = call.value(0, "input");
  const Value kernel = call.value(1, "filters filter");
  x.expect_rank(4);
  kernel.expect_rank(4);
  const Integers size = {Length(kernel, 0).fixed(), Length(kernel, 1).fixed()};
  const Window window = sliding_window(call, size, call.integers(kKeyword, "dilations").value_or(Integers{1}));
  return {conv(x, kernel, {}, window, 1)};
}

KerasTensors max_pool2d(OperatorCall& call) { return pool_by_window(call, schema::PoolFunction::maximum); }

KerasTensors average_pool2d(OperatorCall& call) { return pool_by_window(call, schema::PoolFunction::average); }

KerasTensors batch_normalization(OperatorCall& call) {
  const Value x = call.x();
  const Value mean = call.value(1, "mean");
  // Keras's function of this name has its axis here.
  const double epsilon = call.number(5, "variance_epsilon", -1);
  if (epsilon < 0 || epsilon >= 1) refuse("it needs a 'variance_epsilon' below 1");
  Value factor = lowering::unary(call.value(2, "variance") + epsilon, F::rsqrt);
  if (const Operand& scale = call.arguments.take(4, "scale"); !scale.is_none()) factor = factor * call.value(scale);
  const Value y = (x - mean) * factor;
  const Operand& offset = call.arguments.take(3, "offset");
  return {offset.is_none() ? y : y + call.value(offset)};
}

KerasTensors extract_patches(OperatorCall& call) {
  const auto setting = [&](std::size_t position, std::string_view keywords) {
    const Integers all = per_axis(call.integers(position, keywords).value_or(Integers()), 4);
    if (all.front() != 1 || all.back() != 1) refuse("its window moves along the batch or the channels");
    return Integers{all[1], all[2]};
  };
  const Window window{setting(1, "sizes ksizes"), setting(2, "strides"), setting(3, "rates"), pads_to_same(call, 4)};
  return {lowering::extract_patches(call.value(0, "images"), window)};
}

KerasTensors keras_extract_patches(OperatorCall& call) {
  const Integers given = call.integers(1, "size").value_or(Integers());
  const std::size_t rank = given.size() == 3 ? 3 : 2;
  const Window window{per_axis(given, rank), per_axis(call.integers(2, "strides").value_or(given), rank),
                      per_axis(call.integers(3, "dilation_rate").value_or(Integers{1}), rank), pads_to_same(call, 4)};
  return {on_batch_of_images(call, call.value(0, "images image"), std::ssize(window.size), 5,
                             [&](const Value& each) { return lowering::extract_patches(each, window); })};
}

KerasTensors rgb_to_grayscale(OperatorCall& call) {
  const Value x = call.value(0, "images image");
  if (x.dtype != DType::f32) refuse("its images hold ", x.dtype);
  const auto weigh = [&](const Value& pixels) {
    constexpr std::array kLuma = {0.2989, 0.587, 0.114};
    return pixels.length(-1) == 1 ? pixels : dense(pixels, call.graph.literal(kLuma, {3, 1}), {});
  };
  return {call.arguments.take(1, "data_format").is_none() ? weigh(x) : on_batch_of_images(call, x, 2, 1, weigh)};
}

KerasTensors adaptive_max_pool(OperatorCall& call) { return pool_to_size(call, schema::PoolFunction::maximum); }

KerasTensors adaptive_average_pool(OperatorCall& call) { return pool_to_size(call, schema::PoolFunction::average); }

}  // namespace weightmap::converter::lowering::adapt
