// Operators that read shapes, change them, or join and extend tensors.
#include <algorithm>

#include "converter/src/frontends/keras/calls/operators.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/layers/images.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

Integers required(const std::optional<Integers>& integers) {
  if (!integers) refuse("an argument is missing");
  return *integers;
}

Value ones(GraphBuilder& graph, const Length& length, DType dtype) {
  return cast(filled_like(positions(graph, length), 1), dtype);
}

/// As `repeat_along_new_axis`, for a count that may be known only at run time. `axis` counts from the front.
Value copies_along_new_axis(const Value& x, std::int64_t axis, const Length& count) {
  if (count.is_rest()) refuse("it takes a shape that is computed from the input's values");
  if (count.known != kUnknown && (count.source < 0 || count.factor != 1)) {
    return repeat_along_new_axis(x, axis, count.known);
  }
  Value everywhere = ones(*x.graph, count, DType::boolean);
  while (everywhere.rank() <= x.rank() - axis) everywhere = expand(everywhere, -1);
  const Value expanded = expand(x, axis);
  return select(everywhere, expanded, expanded);
}

Value filled_to(Value element, const Lengths& lengths) {
  element.expect_rank(0);
  for (const Length& length : lengths) element = copies_along_new_axis(element, element.rank(), length);
  return element;
}

Results shape(OperatorCall& call) {
  const Lengths lengths = lengths_of(call.x());
  std::vector<Value> counts;
  for (const Length& length : lengths) {
    counts.push_back(reduce(ReduceFunction::sum, ones(call.graph, length, DType::i32), {0}, KeepDims::yes));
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
  return {filled_to(call.value(1, "value"), lengths)};
}

template <int element>
Results fill_with(OperatorCall& call) {
  const Lengths lengths = OperatorCall::lengths(call.arguments.take(0, "shape"));
  return {filled_to(call.graph.scalar(element, call.dtype(1, "dtype").value_or(DType::f32)), lengths)};
}

template <int kept>
Results flatten_after(OperatorCall& call) {
  const Value x = call.x();
  return {merge_axes(x, x.axis(0) + kept, x.rank() - kept)};
}

Results reshape_operator(OperatorCall& call) {
  const Value x = call.x();
  return {reshape(x, OperatorCall::lengths(call.arguments.take(1, "shape newshape")))};
}

Results broadcast_to(OperatorCall& call) {
  Value x = call.x();
  const Operand& given = call.arguments.take(1, "shape");
  Lengths target;
  if (given.kind == Operand::Kind::constant) {  // Keras 3 has None for a length that is to stay.
    for (const json::Value& each : given.json().as_array()) {
      target.push_back(each.is_null() ? Length::rest() : narrow(each.as_integer()));
    }
  } else {
    target = OperatorCall::lengths(given);
  }
  while (x.rank() < std::ssize(target)) x = expand(x, 0);
  x.expect_rank(std::ssize(target));
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Length& length = target[axis];
    const bool stays =
        x.shape[axis] == length.known && (length.known != kUnknown || given.kind == Operand::Kind::constant);
    if (stays) continue;
    if (x.shape[axis] != 1) refuse("shape ", shape_text(x.shape), " may not broadcast");
    x = copies_along_new_axis(squeeze(x, {axis}), axis, length);
  }
  return {x};
}

Results expand_dims(OperatorCall& call) {
  Value x = call.x();
  Integers axes = required(call.integers(1, "axis dim"));
  for (std::int64_t& axis : axes) axis += axis < 0 ? x.rank() + std::ssize(axes) : 0;
  std::sort(axes.begin(), axes.end());
  for (const std::int64_t axis : axes) {
    if (axis < 0) refuse("an axis is out of range");
    x = expand(x, axis);
  }
  return {x};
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

Results matrix_transpose(OperatorCall& call) {
  call.arguments.ignore("conjugate");
  return {move_axis(call.value(0, "a"), -1, -2)};
}

/// The side of the square of pixels that trades places with channels.
std::int64_t block_size(OperatorCall& call, const Value& image) {
  image.expect_rank(4);
  if (call.text(2, "data_format", "NHWC") != "NHWC") refuse("its channels come first");
  const std::int64_t size = call.integer(1, "block_size");
  if (size < 1 || image.length(-1) == kUnknown) refuse("it needs a block size and a known number of channels");
  return size;
}

Results depth_to_space(OperatorCall& call) {
  const Value x = call.x();
  const std::int64_t size = block_size(call, x);
  const std::int64_t channels = x.length(-1) / size / size;
  const Value blocks = transpose(split_axis(x, 3, {size, size, channels}), {0, 1, 3, 2, 4, 5});
  return {reshape(blocks, {Length(blocks, 0), Length(blocks, 1).times(size), Length(blocks, 3).times(size), channels})};
}

Results space_to_depth(OperatorCall& call) {
  const Value x = call.x();
  const std::int64_t size = block_size(call, x);
  const Value blocks = split_axis(split_axis(x, 2, {Length::rest(), size}), 1, {Length::rest(), size});
  return {merge_axes(transpose(blocks, {0, 1, 3, 2, 4, 5}), 3, 3)};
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
    call.graph.count_work(part.lengths.size());
    lengths.insert(lengths.end(), part.lengths.begin(), part.lengths.end());
    if (part.lengths.empty() && part.value.rank() == 0) lengths.push_back(Length::rest());
  }
  Tensor result = concatenate(values, axis);
  if (is_integer(result.value.dtype) && result.value.shape == Shape{std::ssize(lengths)}) result.lengths = lengths;
  return {result};
}

Results append(OperatorCall& call) {
  const Value first = call.value(0, "x1");
  return {concatenate({first, call.value(1, "x2")}, call.integer(kKeyword, "axis"))};
}

Results hstack(OperatorCall& call) {
  std::vector<Value> values;
  for (const Tensor& part : call.list(0)) values.push_back(part.value);
  return {concatenate(values, values.front().rank() == 1 ? 0 : 1)};
}

Results tile_operator(OperatorCall& call) {
  Value x = call.x();
  Lengths counts = OperatorCall::lengths(call.arguments.take(1, "multiples repeats"));
  while (x.rank() < std::ssize(counts)) x = expand(x, 0);
  counts.insert(counts.begin(), x.shape.size() - counts.size(), 1);
  Integers repeats;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool known = counts[axis].known != kUnknown;
    repeats.push_back(known ? counts[axis].known : 1);
    if (!known) x = merge_axes(copies_along_new_axis(x, axis, counts[axis]), axis, 2);
  }
  return {tile(x, repeats)};
}

Results grayscale_to_rgb(OperatorCall& call) {
  const Value x = call.value(0, "images");
  return {repeat_along_new_axis(squeeze(x, {-1}), -1, 3)};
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
    {"zeros", fill_with<0>},
    {"ones", fill_with<1>},
    {"Ravel", flatten_after<0>},
    {"keras.backend.batch_flatten", flatten_after<1>},
    {"matrix_transpose", matrix_transpose},
    {"depth_to_space DepthToSpace", depth_to_space},
    {"space_to_depth SpaceToDepth", space_to_depth},
    {"Append", append},
    {"Hstack", hstack},
    {"image.grayscale_to_rgb", grayscale_to_rgb},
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
