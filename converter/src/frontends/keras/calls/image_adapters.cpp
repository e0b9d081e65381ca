// Adapters for the operators on images and volumes.
#include <algorithm>
#include <array>

#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/operators/adaptive_pooling.h"
#include "converter/src/operators/patches.h"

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

}  // namespace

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
