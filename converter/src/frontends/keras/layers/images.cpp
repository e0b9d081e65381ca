// Resizing, cropping, rescaling and augmentation.
#include "converter/src/frontends/keras/layers/images.h"

#include <algorithm>

#include "converter/src/frontends/keras/layers/channels.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

using schema::Interpolation;
using schema::Sampling;

Interpolation read_interpolation(LayerCall& call, std::string_view otherwise) {
  const Interpolation interpolation = parse_interpolation(call.options.lowercase_text("interpolation", otherwise));
  if (interpolation == Interpolation::cubic && call.has(quirk::resamples_as_torch)) {
    refuse("the torch backend's bicubic interpolation is not TensorFlow's");
  }
  return interpolation;
}

KerasTensors upsampling(LayerCall& call) {
  const Integers factors = call.options.counts("size", call.layer.spatial_rank(), {2});
  const Interpolation interpolation = read_interpolation(call, "nearest");
  const bool centred = interpolation != Interpolation::nearest && call.has(quirk::upsampling_centres_pixels);
  const Sampling sampling = centred ? Sampling::half_pixel : Sampling::asymmetric;
  const Channels channels(call.options);
  return {channels.restore(
      resize_by(channels.to_last(call.finish_options().only_float()), factors, interpolation, sampling))};
}

Integers known_size(const Value& image) {
  image.expect_rank(4);
  if (image.shape[1] == kUnknown || image.shape[2] == kUnknown) refuse("it needs images of a fixed size");
  return {image.shape[1], image.shape[2]};
}

Value centre_of(const Value& image, const Integers& size) {
  const Integers own = known_size(image);
  std::vector<Interval> intervals(4);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t start = (own[axis] - size[axis]) / 2;
    intervals[axis + 1] = {start, start + size[axis]};
  }
  return slice(image, intervals);
}

/// The length that `axis` would have if the other one stayed and the image had the proportions of `size`.
std::int64_t proportional_length(const Integers& own, const Integers& size, std::size_t axis) {
  const float length = static_cast<float>(own[1 - axis] * size[axis]) / static_cast<float>(size[1 - axis]);
  return narrow(static_cast<std::int64_t>(length));
}

Value cropped_to_proportions(const Value& image, const Integers& size) {
  const Integers own = known_size(image);
  const auto length = [&](std::size_t axis) {
    return std::max<std::int64_t>(std::min(proportional_length(own, size, axis), own[axis]), 1);
  };
  return centre_of(image, {length(0), length(1)});
}

Value padded_to_proportions(const Value& image, const Integers& size, double fill) {
  const Integers own = known_size(image);
  Integers margins(4);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    margins[axis + 1] = std::max<std::int64_t>(proportional_length(own, size, axis) - own[axis], 0) / 2;
  }
  return pad(image, as_lengths(margins), as_lengths(margins), schema::PadMode::constant, fill);
}

void ignore_default_training(LayerCall& call) {
  if (call.has(quirk::image_layers_default_to_training)) call.arguments.drop("training");
}

Integers read_target_size(LayerCall& call) {
  call.options.ignore("bounding_box_format");
  ignore_default_training(call);
  return {call.options.count("height"), call.options.count("width")};
}

KerasTensors resizing(LayerCall& call) {
  const Integers size = read_target_size(call);
  const Interpolation interpolation = read_interpolation(call, "bilinear");
  const bool crops = call.options.flag("crop_to_aspect_ratio");
  const bool pads = call.options.flag("pad_to_aspect_ratio");
  const double fill = call.options.number("fill_value", 0);
  if (call.options.text("fill_mode", "constant") != "constant") call.options.refuse_option("fill_mode");
  if (pads && !call.has(quirk::resizing_pads_correctly)) call.options.refuse_option("pad_to_aspect_ratio");
  call.options.expect_off({"antialias"});
  const Channels channels(call.options);
  Value x = channels.to_last(call.finish_options().only_float());
  if (crops) x = cropped_to_proportions(x, size);
  if (pads) x = padded_to_proportions(x, size, fill);
  return {channels.restore(resize_to(x, as_lengths(size), interpolation, Sampling::half_pixel))};
}

Value cropped_and_resized(const Value& image, const Integers& size) {
  return resize_to(cropped_to_proportions(image, size), as_lengths(size), Interpolation::linear, Sampling::half_pixel);
}

Value resized_and_cropped(const Value& image, const Integers& size) {
  const Integers own = known_size(image);
  if (own[0] == 0 || own[1] == 0) refuse("its images are empty");
  const Integers covering{std::max(size[0], size[1] * own[0] / own[1]), std::max(size[1], size[0] * own[1] / own[0])};
  return centre_of(resize_to(image, as_lengths(covering), Interpolation::linear, Sampling::half_pixel), size);
}

KerasTensors center_crop(LayerCall& call) {
  const Integers size = read_target_size(call);
  const Channels channels(call.options);
  const Value x = channels.to_last(call.finish_options().only_float());
  const Integers own = known_size(x);
  return {channels.restore(own[0] >= size[0] && own[1] >= size[1] ? centre_of(x, size) : cropped_and_resized(x, size))};
}

void augmentation_weights(WeightList& list) {
  if (list.has(quirk::augmentation_may_have_weights)) list.mark_unknown();
}

KerasTensors random_crop(LayerCall& call) {
  const Integers size = read_target_size(call);
  const Channels channels(call.options);
  call.ignore_all_weights();
  if (call.has(quirk::random_crop_is_idle)) return {call.finish_options().unchanged()};
  const Value x = channels.to_last(call.finish_options().only_float());
  if (known_size(x) == size) return {channels.restore(x)};
  if (call.has(quirk::random_crop_is_in_transition))
    refuse("what it does outside training in Keras 3.6 and 3.7 is not supported");
  return {channels.restore(call.has(quirk::random_crop_crops_first) ? cropped_and_resized(x, size)
                                                                    : resized_and_cropped(x, size))};
}

KerasTensors augmentation(LayerCall& call) {
  call.options.ignore_all();
  call.ignore_all_weights();  // The state of a random generator.
  ignore_default_training(call);
  return {call.finish_options().unchanged()};
}

KerasTensors rescaling(LayerCall& call) {
  const Numbers scale(call.options.take("scale"));
  const json::Value& saved_offset = call.options.take("offset");
  const Numbers offset(saved_offset.is_null() ? json::Value(0) : saved_offset);
  Value x = call.finish_options().only_float();
  if (scale.elements != std::vector{1.0}) x = x * call.graph.literal(scale.elements, scale.shape);
  if (offset.elements != std::vector{0.0}) x = x + call.graph.literal(offset.elements, offset.shape);
  return {x};
}

}  // namespace

Interpolation parse_interpolation(std::string_view name) {
  if (name == "nearest") return Interpolation::nearest;
  if (name == "bilinear") return Interpolation::linear;
  if (name == "bicubic") return Interpolation::cubic;
  refuse("interpolation ", quote(name), " is not supported");
}

LayerClasses image_classes() {
  return {
      {.names = {"UpSampling1D", "UpSampling2D", "UpSampling3D"}, .lower = upsampling},
      {.names = {"Resizing"}, .lower = resizing, .telltale_option = "interpolation"},
      {.names = {"CenterCrop"}, .lower = center_crop},
      {.names = {"RandomCrop"}, .weights = augmentation_weights, .lower = random_crop},
      {.names = {"RandomFlip",
                 "RandomRotation",
                 "RandomZoom",
                 "RandomTranslation",
                 "RandomContrast",
                 "RandomBrightness",
                 "RandomHeight",
                 "RandomWidth",
                 "RandomHue",
                 "RandomSaturation",
                 "RandomSharpness",
                 "RandomShear",
                 "RandomGrayscale",
                 "RandomColorJitter",
                 "RandomColorDegeneration",
                 "RandomPosterization",
                 "RandomInvert",
                 "RandomErasing",
                 "RandomGaussianBlur",
                 "RandomPerspective",
                 "RandomElasticTransform",
                 "RandAugment",
                 "AugMix",
                 "CutMix",
                 "MixUp"},
       .weights = augmentation_weights,
       .lower = augmentation},
      {.names = {"Rescaling"},
       .lower = rescaling,
       .keeps_mask = quirk::preprocessing_keeps_mask,
       .telltale_option = "scale"},
  };
}

}  // namespace weightmap::converter::lowering
