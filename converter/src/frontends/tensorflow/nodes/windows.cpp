// Convolutions, pooling, and other nodes that work on images.
#include "converter/src/frontends/tensorflow/nodes/common.h"
#include "converter/src/operators/patches.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/warping.h"

namespace weightmap::converter::lowering::tf {
namespace {

/// Of a list with an entry for each axis, those of the spatial axes. The others must be `neutral`.
Integers spatial_entries(const DataFormat& format, const Integers& entries, std::int64_t spatial_rank,
                         std::int64_t neutral) {
  if (std::ssize(entries) != spatial_rank + 2) refuse("its window does not have ", spatial_rank + 2, " axes");
  const Integers ordered = format.to_last(entries);
  if (ordered.front() != neutral || ordered.back() != neutral) refuse("its window spans examples or channels");
  for (const std::int64_t entry : ordered) {
    if (narrow(entry) < neutral) refuse("its window has an entry of ", entry);
  }
  return {ordered.begin() + 1, ordered.end() - 1};
}

Window read_window(NodeCall& call, const DataFormat& format, Integers size, const Integers& strides,
                   std::string_view dilations = "dilations") {
  const auto rank = std::ssize(size);
  Window window{std::move(size),
                spatial_entries(format, strides, rank, 1),
                spatial_entries(format, call.attributes.integers(dilations, Integers(rank + 2, 1)), rank, 1),
                false,
                Integers(rank, 0),
                Integers(rank, 0)};
  const std::string_view padding = call.attributes.text("padding");
  const Integers amounts = call.attributes.integers("explicit_paddings", {});
  window.same = padding == "SAME";
  if (padding == "EXPLICIT") {
    Integers sides[2];
    for (std::size_t i = 0; i < amounts.size(); ++i) sides[i % 2].push_back(amounts[i]);
    window.before = spatial_entries(format, sides[0], rank, 0);
    window.after = spatial_entries(format, sides[1], rank, 0);
  } else if (!window.same && padding != "VALID") {
    refuse("padding ", quote(padding), " is not supported");
  }
  return window;
}

Window kernel_window(NodeCall& call, const DataFormat& format, const Value& kernel, std::int64_t spatial_rank) {
  call.attributes.ignore({"use_cudnn_on_gpu"});
  kernel.expect_rank(spatial_rank + 2);
  if (element_count(kernel.shape) <= 0) refuse("its kernel has shape ", shape_text(kernel.shape));
  return read_window(call, format, {kernel.shape.begin(), kernel.shape.end() - 2}, call.attributes.integers("strides"));
}

/// TensorFlow writes a 1-D window as a 2-D one over an axis of length 1. Without that axis the reshapes around the
/// node cancel, and what follows can join the convolution.
class Sliding {
 public:
  Sliding(const DataFormat& format, const Value& input, Window whole) : window(std::move(whole)), format_(format) {
    if (input.dtype != DType::f32) refuse("its input holds ", input.dtype);
    input.expect_rank(std::ssize(window.size) + 2);
    x = format.to_last(input);
    for (std::size_t axis = 0; window.size.size() == 2 && axis < 2; ++axis) {
      const bool idle =
          Length(x, narrow(axis + 1)) == 1 && window.size[axis] == 1 && window.before[axis] + window.after[axis] == 0;
      if (!idle) continue;
      idle_axis_ = narrow(axis);
      x = squeeze(x, {*idle_axis_ + 1});
      for (Integers* list : {&window.size, &window.strides, &window.dilations, &window.before, &window.after}) {
        list->erase(list->begin() + *idle_axis_);
      }
    }
  }

  [[nodiscard]] Value kernel(const Value& whole) const { return idle_axis_ ? squeeze(whole, {*idle_axis_}) : whole; }
  [[nodiscard]] Results result(const Value& y) const {
    return {format_.restore(idle_axis_ ? expand(y, *idle_axis_ + 1) : y)};
  }

  Value x;
  Window window;

 private:
  DataFormat format_;
  std::optional<std::int64_t> idle_axis_;
};

template <int spatial_rank>
Results conv_node(NodeCall& call) {
  const DataFormat format(call);
  const Value kernel = call.input(1);
  const Sliding sliding(format, call.input(0), kernel_window(call, format, kernel, spatial_rank));
  const std::int64_t groups = std::max<std::int64_t>(sliding.x.length(-1) / kernel.length(-2), 1);
  return sliding.result(conv(sliding.x, sliding.kernel(kernel), {}, sliding.window, groups));
}

Results depthwise_conv_node(NodeCall& call) {
  const DataFormat format(call);
  const Value kernel = call.input(1);
  const Sliding sliding(format, call.input(0), kernel_window(call, format, kernel, 2));
  // TensorFlow's kernel for the CPU ignores the attribute, and the others do not.
  if (element_count(sliding.window.dilations) != 1) refuse("what its dilations mean depends on the device");
  return sliding.result(depthwise_conv(sliding.x, sliding.kernel(kernel), {}, sliding.window));
}

/// The transpose of a convolution whose input has the shape that input 0 gives.
template <int spatial_rank>
Results conv_transpose_node(NodeCall& call) {
  call.attributes.ignore({"Tshape"});
  const DataFormat format(call);
  const Value kernel = call.input(1);
  Window window = kernel_window(call, format, kernel, spatial_rank);
  const Value x = format.to_last(call.input(2));
  x.expect_rank(spatial_rank + 2);
  Lengths wanted = input_lengths(call, 0);
  if (wanted.size() == spatial_rank + 2) {
    wanted = format.to_last(wanted);
    same_length(wanted.back().known().value_or(kUnknown), kernel.length(-2));
    wanted = {wanted.begin() + 1, wanted.end() - 1};
  }
  if (wanted.size() != spatial_rank) refuse("its output's shape does not have ", spatial_rank + 2, " axes");
  std::vector<Interval> crop(spatial_rank + 2);
  for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
    const std::int64_t stride = window.strides[axis];
    const Length excess =
        (Length(x, narrow(axis + 1)) * stride + (window.reach(axis) - stride) - wanted[axis]).pinned();
    const Length before = window.same ? floor_divide(maximum(excess, 0), 2) : window.before[axis];
    if (excess.number()) {
      window.before[axis] = before.fixed();
      window.after[axis] = excess.fixed() - before.fixed();
    } else {
      // Only the inputs tell how much to cut, so it makes the most that a stride could have passed over.
      window.before[axis] = 0;
      window.after[axis] = 1 - stride;
      crop[axis + 1] = {before, before + wanted[axis]};
    }
  }
  window.same = false;
  const Value y = slice(conv_transpose(x, kernel, {}, window), crop);
  const bool cropped = element_count(y.shape) == kUnknown && lengths_of(y, 1, spatial_rank + 1) != wanted;
  return {format.restore(cropped ? reshape(y, joined(joined({Length(y, 0)}, wanted), {Length(y, -1)})) : y)};
}

template <schema::PoolFunction function, int spatial_rank>
Results pool_node(NodeCall& call) {
  const DataFormat format(call);
  const bool by_inputs = call.input_count() > 1;
  const Integers size =
      spatial_entries(format, by_inputs ? call.integers(1) : call.attributes.integers("ksize"), spatial_rank, 1);
  const Integers strides = by_inputs ? call.integers(2) : call.attributes.integers("strides");
  const Sliding sliding(format, call.input(0), read_window(call, format, size, strides));
  return sliding.result(pool(function, sliding.x, sliding.window));
}

Results image_patches_node(NodeCall& call) {
  const DataFormat format(call);
  const Integers size = spatial_entries(format, call.attributes.integers("ksizes"), 2, 1);
  return {
      extract_patches(call.input(0), read_window(call, format, size, call.attributes.integers("strides"), "rates"))};
}

template <Value (*function)(const Value&, const Integers&, const Lengths&, const Lengths&)>
Results blocks_node(NodeCall& call) {
  call.attributes.ignore({"Tblock_shape", "Tpaddings", "Tcrops"});
  const bool square = call.input_count() == 2;
  const auto [before, after] = input_pairs(call, square ? 1 : 2);
  const Value x = call.input(0);
  const Integers block = square ? Integers(2, call.attributes.integer("block_size")) : call.integers(1);
  // The idle axis of a 1-D window goes, as in `Sliding`, so that a dilated convolution is still recognised.
  if (x.rank() == 4 && block.size() == 2 && before.size() == 2 && after.size() == 2 && block[0] == 1 &&
      Length(x, 1) == 1 && before[0] == 0 && after[0] == 0) {
    return {expand(function(squeeze(x, {1}), {block[1]}, {before[1]}, {after[1]}), 1)};
  }
  return {function(x, block, before, after)};
}

template <Value (*function)(const Value&, std::int64_t)>
Results depth_node(NodeCall& call) {
  const DataFormat format(call);
  return {format.restore(function(format.to_last(call.input(0)), call.attributes.integer("block_size")))};
}

template <schema::Interpolation interpolation>
Results resize_node(NodeCall& call) {
  const bool aligns = call.attributes.flag("align_corners", false);
  const bool centers = call.attributes.flag("half_pixel_centers", false);
  if (aligns && centers) refuse("it both aligns corners and centres pixels");
  if (interpolation == schema::Interpolation::cubic && !centers)
    refuse("TensorFlow 1's bicubic kernel is not supported");
  const auto sampling = centers  ? schema::Sampling::half_pixel
                        : aligns ? schema::Sampling::align_corners
                                 : schema::Sampling::asymmetric;
  const Value x = call.input(0);
  x.expect_rank(4);
  if (interpolation != schema::Interpolation::nearest)
    return {resize_to(x, input_lengths(call, 1), interpolation, sampling)};
  if (!is_integer(x.dtype)) return {resize_to(x, input_lengths(call, 1), interpolation, sampling)};
  // A float would round a large integer, so the positions are resized instead.
  const Value pixels =
      reshape(positions(call.graph(), Length(x, 1) * Length(x, 2)), {1, Length(x, 1), Length(x, 2), 1});
  const Value chosen = squeeze(resize_to(pixels, input_lengths(call, 1), interpolation, sampling), {0, 3});
  return {gather(merge_axes(x, 1, 2), chosen, 1, false)};
}

Results resize_area_node(NodeCall& call) {
  if (call.attributes.flag("align_corners", false)) refuse("aligned corners are not supported");
  const Lengths size = input_lengths(call, 1);
  if (size.size() != 2) refuse("its size is not a height and a width");
  return {resize_by_area(call.input(0), size[0], size[1])};
}

Results adjust_contrast_node(NodeCall& call) {
  const Value mean = reduce(ReduceFunction::mean, call.input(0), {-3, -2}, KeepDims::yes);
  return {(call.input(0) - mean) * reshape(call.input(1), {}) + mean};
}

Results projective_transform_node(NodeCall& call) {
  call.attributes.ignore({"dtype"});
  constexpr std::string_view kFillModes[] = {"CONSTANT", "REFLECT", "WRAP", "NEAREST"};  // As `Outside`.
  const auto* mode = std::ranges::find(kFillModes, call.attributes.text("fill_mode", "CONSTANT"));
  const std::string_view interpolation = call.attributes.text("interpolation");
  if (mode == std::end(kFillModes) || (interpolation != "BILINEAR" && interpolation != "NEAREST")) {
    refuse("its fill mode or interpolation is not supported");
  }
  const Lengths size = input_lengths(call, 2);
  if (size.size() != 2) refuse("its size is not a height and a width");
  return {warp(call.input(0),
               {call.input(1), size[0], size[1], interpolation == "BILINEAR", static_cast<Outside>(mode - kFillModes),
                call.input_count() > 3 ? call.input(3) : call.graph().scalar(0)})};
}

constexpr Rule kWindowRules[] = {
    {"ImageProjectiveTransformV2", projective_transform_node},
    {"ImageProjectiveTransformV3", projective_transform_node},
    {"Conv2D", conv_node<2>},
    {"Conv3D", conv_node<3>},
    {"DepthwiseConv2dNative", depthwise_conv_node},
    {"Conv2DBackpropInput", conv_transpose_node<2>},
    {"Conv3DBackpropInputV2", conv_transpose_node<3>},
    {"MaxPool", pool_node<schema::PoolFunction::maximum, 2>},
    {"MaxPoolV2", pool_node<schema::PoolFunction::maximum, 2>},
    {"MaxPool3D", pool_node<schema::PoolFunction::maximum, 3>},
    {"AvgPool", pool_node<schema::PoolFunction::average, 2>},
    {"AvgPool3D", pool_node<schema::PoolFunction::average, 3>},
    {"ExtractImagePatches", image_patches_node},
    {"SpaceToBatch", blocks_node<space_to_batch>},
    {"SpaceToBatchND", blocks_node<space_to_batch>},
    {"BatchToSpace", blocks_node<batch_to_space>},
    {"BatchToSpaceND", blocks_node<batch_to_space>},
    {"DepthToSpace", depth_node<depth_to_space>},
    {"SpaceToDepth", depth_node<space_to_depth>},
    {"AdjustContrastv2", adjust_contrast_node},
    {"ResizeArea", resize_area_node},
    {"ResizeBilinear", resize_node<schema::Interpolation::linear>},
    {"ResizeBicubic", resize_node<schema::Interpolation::cubic>},
    {"ResizeNearestNeighbor", resize_node<schema::Interpolation::nearest>},
};

}  // namespace

Rules window_rules() { return kWindowRules; }

}  // namespace weightmap::converter::lowering::tf
