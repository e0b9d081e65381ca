#include <algorithm>

#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/frontends/keras/layers/images.h"
#include "converter/src/frontends/keras/layers/layer_options.h"

namespace weightmap::converter::lowering::adapt {
namespace {

std::int64_t block_size(OperatorCall& call) {
  const std::string_view format = call.text(2, "data_format", "NHWC");
  if (format != "NHWC" && format != "channels_last") refuse("its channels come first");
  return call.integer(1, "block_size");
}

}  // namespace

SliceMasks slice_masks(OperatorCall& call) {
  return {.open_start = call.integer(kKeyword, "begin_mask", 0),
          .open_stop = call.integer(kKeyword, "end_mask", 0),
          .ellipsis = call.integer(kKeyword, "ellipsis_mask", 0),
          .new_axis = call.integer(kKeyword, "new_axis_mask", 0),
          .index = call.integer(kKeyword, "shrink_axis_mask", 0)};
}

Lengths image_size(OperatorCall& call, const Value& images) {
  Lengths size = call.lengths(1, "size");
  if (size.size() != 2) refuse("its size is not a height and a width");
  if (images.dtype != DType::f32) refuse("its images hold ", images.dtype);
  return size;
}

Value padded(OperatorCall& call, const Operand& amounts, std::size_t position_of_element) {
  const Value x = call.x();
  Lengths before;
  Lengths after;
  for (const Operand& each : amounts.elements()) {
    const Lengths sides = call.lengths(each);
    if (sides.size() != 2) refuse("its padding is not a pair for each axis");
    before.push_back(sides[0]);
    after.push_back(sides[1]);
  }
  const double element = call.number(position_of_element, "constant_values", 0);
  const std::string_view mode = call.text(kKeyword, "mode", "constant");
  if (mode == "reflect" || mode == "REFLECT") return lowering::pad(x, before, after, schema::PadMode::reflect);
  if (mode == "symmetric" || mode == "SYMMETRIC") return lowering::pad(x, before, after, schema::PadMode::symmetric);
  if (mode != "constant" && mode != "CONSTANT") refuse("padding mode ", quote(mode), " is not supported");
  return lowering::pad(x, before, after, schema::PadMode::constant, element);
}

KerasTensors shape(OperatorCall& call) {
  return {shape_of(call.x(), call.dtype(kKeyword, "out_type").value_or(DType::i32))};
}

KerasTensors range(OperatorCall& call) {
  const auto start = call.length(call.arguments.take(0, "start"));
  const auto limit = call.length(call.arguments.take(1, "limit stop"));
  if (!start) refuse("an argument is missing");
  const Value numbers =
      lowering::range(call.graph, limit ? *start : 0, limit.value_or(*start), call.integer(2, "delta step", 1));
  return {lowering::cast(numbers, call.dtype(3, "dtype").value_or(DType::i32))};
}

KerasTensors fill(OperatorCall& call) {
  const Lengths lengths = call.lengths(call.arguments.take(0, "dims"));
  return {full(lengths, call.value(1, "value"))};
}

KerasTensors reshape(OperatorCall& call) {
  const Value x = call.x();
  return {lowering::reshape(x, call.lengths(call.arguments.take(1, "shape newshape")))};
}

KerasTensors broadcast_to(OperatorCall& call) {
  const Value x = call.x();
  const Operand& given = call.arguments.take(1, "shape");
  if (given.kind == Operand::Kind::tensor) return {lowering::broadcast_to(x, call.lengths(given))};
  Lengths target;  // Keras 3 has None for a length that is to stay.
  for (const Operand& each : given.elements()) target.push_back(call.length(each).value_or(Length::rest()));
  return {lowering::broadcast_to(x, target)};
}

KerasTensors expand_dims(OperatorCall& call) {
  const Value x = call.x();
  const auto axes = call.integers(1, "axis dim");
  if (!axes) refuse("an argument is missing");
  return {expand_each(x, *axes)};
}

KerasTensors squeeze(OperatorCall& call) {
  const Value x = call.x();
  const Integers axes = call.integers(1, "axis squeeze_dims").value_or(Integers());
  return {axes.empty() ? squeeze_all(x) : lowering::squeeze(x, axes)};
}

KerasTensors transpose(OperatorCall& call) {
  const Value x = call.value(0, "a x");
  call.arguments.ignore("conjugate");
  Integers reversed = count_from(0, x.rank());
  std::reverse(reversed.begin(), reversed.end());
  return {lowering::transpose(x, call.integers(1, "perm axes").value_or(reversed))};
}

KerasTensors depth_to_space(OperatorCall& call) { return {lowering::depth_to_space(call.x(), block_size(call))}; }
KerasTensors space_to_depth(OperatorCall& call) { return {lowering::space_to_depth(call.x(), block_size(call))}; }

KerasTensors concatenate(OperatorCall& call) {
  return {lowering::concatenate(call.values(0, "x xs values"), call.integer(1, "axis"))};
}

KerasTensors stack(OperatorCall& call) {
  return {lowering::stack(call.values(0, "x xs values"), call.integer(1, "axis", 0))};
}

KerasTensors unstack(OperatorCall& call) {
  call.arguments.ignore("num");
  return results_of(lowering::unstack(call.value(0, "x value"), call.integer(kKeyword, "axis", 0)));
}

KerasTensors tile(OperatorCall& call) {
  return {tile_aligned(call.x(), call.lengths(call.arguments.take(1, "multiples repeats")))};
}

KerasTensors repeat(OperatorCall& call) {
  return {repeat_each(call.x(), call.integer(2, "axis"), call.integer(1, "repeats"))};
}

KerasTensors pad(OperatorCall& call) { return {padded(call, call.arguments.take(1, "paddings"), 2)}; }

KerasTensors resize(OperatorCall& call) {
  const Value images = call.value(0, "images");
  const Lengths size = image_size(call, images);
  for (const char* option : {"antialias", "preserve_aspect_ratio", "crop_to_aspect_ratio", "pad_to_aspect_ratio"}) {
    if (call.arguments.flag(kKeyword, option)) refuse("call argument ", quote(option), " is not supported");
  }
  call.arguments.ignore("fill_mode fill_value");
  if (call.text(kKeyword, "data_format", "channels_last") != "channels_last") refuse("its channels come first");
  const auto interpolation = parse_interpolation(call.text(2, "method interpolation", "bilinear"));
  return {resize_to(images, size, interpolation, schema::Sampling::half_pixel)};
}

KerasTensors get_item(OperatorCall& call) {
  const Value x = call.value(0, "x tensor");
  std::vector<Subscript> subscripts;
  for (const Operand& each : call.arguments.take(1, "key slice_spec").elements()) {
    if (each.kind == Operand::Kind::slice) {
      const auto bound = [&](std::size_t i) { return call.length(each.items.at(i)); };
      subscripts.push_back(Subscript::between(bound(0), bound(1), bound(2).value_or(1).fixed()));
    } else if (each.kind == Operand::Kind::ellipsis) {
      subscripts.push_back({Subscript::Kind::ellipsis});
    } else if (!each.dtype.empty()) {
      refuse("it is subscripted with an array");
    } else {
      const auto index = call.length(each);
      subscripts.push_back(index ? Subscript::at(*index) : Subscript{Subscript::Kind::new_axis});
    }
  }
  return {subscript(x, subscripts)};
}

KerasTensors strided_slice(OperatorCall& call) {
  const Value x = call.value(0, "input_");
  const Lengths starts = call.lengths(1, "begin");
  const Integers steps = call.integers(3, "strides").value_or(Integers(starts.size(), 1));
  return {lowering::strided_slice(x, starts, call.lengths(2, "end"), steps, slice_masks(call))};
}

KerasTensors slice(OperatorCall& call) {
  const Value x = call.value(0, "input_ inputs");
  return {slice_by_sizes(x, call.lengths(1, "begin start_indices"), call.lengths(2, "size shape"))};
}

KerasTensors split(OperatorCall& call) {
  call.arguments.ignore("num num_split");
  const Value x = call.value(0, "value");
  const std::int64_t axis = call.integer(2, "axis", 0);
  const Operand& parts = call.arguments.take(1, "num_or_size_splits");
  const bool counted = parts.kind == Operand::Kind::tensor
                           ? parts.tensor->value.rank() == 0
                           : parts.kind == Operand::Kind::constant && parts.json().is_number();
  if (counted) return results_of(split_evenly(x, axis, call.integer(1, "num_or_size_splits")));
  return results_of(split_by_sizes(x, axis, call.lengths(parts)));
}

KerasTensors flip(OperatorCall& call) {
  const Value x = call.x();
  return {lowering::flip(x, call.integers(1, "axis").value_or(count_from(0, x.rank())))};
}

KerasTensors roll(OperatorCall& call) {
  const Value x = call.x();
  return {
      lowering::roll(x, call.integers(1, "shift").value_or(Integers()), call.integers(2, "axis").value_or(Integers()))};
}

KerasTensors gather(OperatorCall& call) {
  call.arguments.ignore("validate_indices");
  if (call.integer(kKeyword, "batch_dims", 0) != 0) refuse("call argument 'batch_dims' is not supported");
  const Value table = call.value(0, "params");
  const Value ids = call.value(1, "indices");
  return {lowering::gather(table, ids, call.integer(2, "axis", 0), false)};
}

}  // namespace weightmap::converter::lowering::adapt
