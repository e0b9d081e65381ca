// Operators that read shapes, change them, or join and extend tensors.
#include <algorithm>

#include "converter/src/keras/words.h"
#include "converter/src/lowering/graph/layout.h"
#include "converter/src/lowering/graph/network.h"
#include "converter/src/lowering/layers/images.h"
#include "converter/src/lowering/operators/operators.h"

namespace weightmap::converter::lowering {
namespace {

Integers required(const std::optional<Integers>& integers) {
  if (!integers) refuse("an argument is missing");
  return *integers;
}

Value ones(GraphBuilder& graph, const Length& length, DType dtype) {
  return cast(filled_like(positions(graph, length), 1), dtype);
}

Results shape(OperatorCall& call) {
  const Lengths lengths = lengths_of(call.x());
  std::vector<Value> counts;
  for (const Length& length : lengths) {
    counts.push_back(reduce(ReduceFunction::sum, ones(call.graph, length, DType::i32), {0}, Axes::keep));
  }
  Tensor result = cast(concatenate(counts, 0), call.dtype(kKeyword, "out_type").value_or(DType::i32));
  if (is_integer(result.value.dtype)) result.lengths = lengths;
  return {result};
}

Results range(OperatorCall& call) {
  const Operand& start = call.arguments.take(0, "start");
  const Operand& limit = call.arguments.take(1, "limit");
  if ((!limit.is_none() && OperatorCall::integer(start) != 0) || call.integer(2, "delta", 1) != 1) {
    refuse("it does not count from 0 in steps of 1");
  }
  const Lengths end = OperatorCall::lengths(limit.is_none() ? start : limit);
  if (end.size() != 1) refuse("its limit is no scalar");
  return {cast(positions(call.graph, end.front()), call.dtype(kKeyword, "dtype").value_or(DType::i32))};
}

Results fill(OperatorCall& call) {
  const Lengths lengths = OperatorCall::lengths(call.arguments.take(0, "dims"));
  Value result = call.value(1, "value");
  result.expect_rank(0);
  for (const Length& length : lengths) {
    result = repeat_along_new_axis(result, -1, length.source < 0 ? length.known : 1);
    if (length.source >= 0) result = result * ones(call.graph, length, result.dtype);
  }
  return {result};
}

Results reshape_operator(OperatorCall& call) {
  const Value x = call.x();
  return {reshape(x, OperatorCall::lengths(call.arguments.take(1, "shape newshape")))};
}

Results broadcast_to(OperatorCall& call) {
  Value x = call.x();
  const json::Array& target = call.arguments.take(1, "shape").json().as_array();
  while (x.rank() < std::ssize(target)) x = expand(x, 0);
  x.expect_rank(std::ssize(target));
  Integers repeats;
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    const std::int64_t length = target[axis].is_null() ? kUnknown : target[axis].as_integer();
    if (x.shape[axis] != 1 && x.shape[axis] != length) refuse("shape ", shape_text(x.shape), " may not broadcast");
    repeats.push_back(x.shape[axis] == 1 ? length : 1);
  }
  return {tile(x, repeats)};
}

Results expand_dims(OperatorCall& call) {
  const Value x = call.x();
  return {expand(x, call.integer(1, "axis dim"))};
}

Results squeeze_operator(OperatorCall& call) {
  const Value x = call.x();
  Integers axes = call.integers(1, "axis squeeze_dims").value_or(Integers());
  if (axes.empty()) {
    if (element_count(x.shape) == kUnknown) refuse("which axes it drops depends on the input");
    axes = count_from(0, x.rank());
    std::erase_if(axes, [&](std::int64_t axis) { return x.shape[axis] != 1; });
  }
  return {squeeze(x, axes)};
}

Results transpose_operator(OperatorCall& call) {
  const Value x = call.value(0, "a x");
  call.arguments.ignore("conjugate");
  Integers reversed = count_from(0, x.rank());
  std::reverse(reversed.begin(), reversed.end());
  return {transpose(x, call.integers(1, "perm axes").value_or(reversed))};
}

Results swap_axes(OperatorCall& call) {
  const Value x = call.x();
  Integers order = count_from(0, x.rank());
  std::swap(order[x.axis(call.integer(kKeyword, "axis1"))], order[x.axis(call.integer(kKeyword, "axis2"))]);
  return {transpose(x, order)};
}

Results move_axis_operator(OperatorCall& call) {
  return {move_axis(call.x(), call.integer(kKeyword, "source"), call.integer(kKeyword, "destination"))};
}

template <bool new_axis>
Results join(OperatorCall& call) {
  // ConcatV2 has the axis as its last operand.
  const bool axis_is_operand = call.dialect == Dialect::node && !new_axis && call.arguments.positional_count() > 0;
  const std::size_t count = call.arguments.positional_count() - (axis_is_operand ? 1 : 0);
  const auto usual = new_axis ? std::optional<std::int64_t>(0) : std::nullopt;
  const std::int64_t axis = call.integer(call.dialect == Dialect::node ? count : 1, "axis", usual);
  std::vector<Value> values;
  Lengths lengths;
  for (const Tensor& part : call.list(count)) {
    values.push_back(new_axis ? expand(part.value, axis) : part.value);
    call.graph.spend(part.lengths.size());
    lengths.insert(lengths.end(), part.lengths.begin(), part.lengths.end());
    if (part.lengths.empty() && part.value.rank() == 0) lengths.push_back(Length::rest());
  }
  Tensor result = concatenate(values, axis);
  if (is_integer(result.value.dtype) && result.value.shape == Shape{std::ssize(lengths)}) result.lengths = lengths;
  return {result};
}

Results tile_operator(OperatorCall& call) {
  Value x = call.x();
  Integers repeats = required(call.integers(1, "multiples repeats"));
  while (x.rank() < std::ssize(repeats)) x = expand(x, 0);
  repeats.insert(repeats.begin(), x.shape.size() - repeats.size(), 1);
  return {tile(x, repeats)};
}

Results repeat(OperatorCall& call) {
  const Value x = call.x();
  const std::int64_t axis = x.axis(call.integer(2, "axis"));
  return {merge_axes(repeat_along_new_axis(x, axis + 1, call.integer(1, "repeats")), axis, 2)};
}

Results pad_operator(OperatorCall& call) {
  const Value x = call.x();
  const bool in_keras = call.dialect == Dialect::keras;
  Integers before;
  Integers after;
  for (const json::Value& each : call.arguments.take(in_keras ? kKeyword : 1, "paddings pad_width").json().as_array()) {
    const Integers sides = integers_in(each);
    if (sides.size() != 2) refuse("its padding is not a pair for each axis");
    before.push_back(sides[0]);
    after.push_back(sides[1]);
  }
  const double element = call.number(in_keras ? 1 : 2, "constant_values", 0);
  const std::string_view mode = call.text(kKeyword, "mode", "constant");
  if (keras::is_one_of(mode, "reflect REFLECT")) return {pad(x, before, after, schema::PadMode::reflect)};
  if (keras::is_one_of(mode, "symmetric SYMMETRIC")) return {pad(x, before, after, schema::PadMode::symmetric)};
  if (!keras::is_one_of(mode, "constant CONSTANT")) refuse("padding mode ", quote(mode), " is not supported");
  return {pad(x, before, after, schema::PadMode::constant, element)};
}

Results resize(OperatorCall& call) {
  const Value x = call.value(0, "images");
  const Integers size = required(call.integers(1, "size"));
  if (size.size() != 2 || size[0] < 1 || size[1] < 1) refuse("its size is not a height and a width");
  if (x.dtype != DType::f32) refuse("its images hold ", x.dtype);
  if (call.dialect == Dialect::node) {
    auto sampling = schema::Sampling::asymmetric;
    if (call.arguments.flag(kKeyword, "align_corners")) sampling = schema::Sampling::align_corners;
    if (call.arguments.flag(kKeyword, "half_pixel_centers")) sampling = schema::Sampling::half_pixel;
    return {resize_to(x, size, parse_interpolation(call.name == "ResizeBilinear" ? "bilinear" : "nearest"), sampling)};
  }
  for (const char* option : {"antialias", "preserve_aspect_ratio", "crop_to_aspect_ratio", "pad_to_aspect_ratio"}) {
    if (call.arguments.flag(kKeyword, option)) refuse("call argument ", quote(option), " is not supported");
  }
  call.arguments.ignore("fill_mode fill_value");
  if (call.text(kKeyword, "data_format", "channels_last") != "channels_last") refuse("its channels come first");
  const auto interpolation = parse_interpolation(call.text(2, "method interpolation", "bilinear"));
  return {resize_to(x, size, interpolation, schema::Sampling::half_pixel)};
}

constexpr OperatorRule kShapingRules[] = {
    {"shape compat.v1.shape Shape", shape},
    {"range Range", range},
    {"fill Fill", fill},
    {"reshape Reshape", reshape_operator},
    {"broadcast_to BroadcastTo", broadcast_to},
    {"expand_dims compat.v1.expand_dims ExpandDims", expand_dims},
    {"squeeze compat.v1.squeeze Squeeze", squeeze_operator},
    {"transpose compat.v1.transpose Transpose", transpose_operator},
    {"Swapaxes", swap_axes},
    {"Moveaxis", move_axis_operator},
    {"concat ConcatV2 Concatenate", join<false>},
    {"stack Pack Stack", join<true>},
    {"tile Tile", tile_operator},
    {"repeat Repeat", repeat},
    {"pad compat.v1.pad Pad PadV2 MirrorPad", pad_operator},
    {"image.resize Resize ResizeBilinear ResizeNearestNeighbor", resize},
};

}  // namespace

std::span<const OperatorRule> shaping_operators() { return kShapingRules; }

}  // namespace weightmap::converter::lowering
