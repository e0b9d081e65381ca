// From image files to what a model's input takes.
#include <algorithm>
#include <array>

#include "converter/src/io/input_file.h"
#include "runtime/src/base/message.h"
#include "tools/cli/decoders/media/file_examples.h"
#include "tools/cli/decoders/media/image.h"
#include "tools/cli/decoders/media/readers.h"

namespace weightmap::cli {
namespace {

/// How an input holds a picture.
struct ImageForm {
  std::int64_t height = -1;  ///< -1 keeps the file's.
  std::int64_t width = -1;
  std::int64_t channels = 0;
  enum class Axes { channels_last, channels_first, no_channels, flat } axes = Axes::channels_last;
  bool has_batch_axis = true;
};

bool is_channel_count(std::int64_t length) { return length == 1 || length == 3 || length == 4; }

std::optional<ImageForm> form_for_shape(const std::vector<std::int64_t>& shape, bool may_lack_batch_axis,
                                        const ImageOptions& options) {
  using Axes = ImageForm::Axes;
  if (shape.size() == 4 && is_channel_count(shape[3])) return ImageForm{shape[1], shape[2], shape[3]};
  if (shape.size() == 4 && is_channel_count(shape[1]))
    return ImageForm{shape[2], shape[3], shape[1], Axes::channels_first};
  if (shape.size() == 3 && is_channel_count(shape[2]) && may_lack_batch_axis)
    return ImageForm{shape[0], shape[1], shape[2], Axes::channels_last, false};
  if (shape.size() == 3) return ImageForm{shape[1], shape[2], 1, Axes::no_channels};
  const std::int64_t pixels = options.height * options.width;
  if (shape.size() != 2 || pixels == 0 || shape[1] % pixels != 0 || !is_channel_count(shape[1] / pixels))
    return std::nullopt;
  return ImageForm{-1, -1, shape[1] / pixels, Axes::flat};
}

ImageForm form_of(const Port& port, const ReaderContext& context) {
  const ImageOptions& options = context.arguments.image;
  const auto refuse = [&](const auto&... problem) {
    fail(ErrorCode::invalid_argument, printable(context.model.path()), ": the input ", quote(port.name), " is ",
         port.dtype, ' ', shape_text(port.shape), problem...);
  };
  const bool is_keras = context.model.metadata("keras_version").has_value();
  std::optional<ImageForm> form =
      port.dtype == DType::string ? std::nullopt : form_for_shape(port.shape, !is_keras, options);
  if (!form) {
    refuse(", which is no image with 1, 3 or 4 channels",
           port.shape.size() == 2 ? "; if it is one in a row, give its --size HEIGHTxWIDTH" : "");
  }
  for (const auto& [own, given] : {std::pair(&form->height, options.height), std::pair(&form->width, options.width)}) {
    if (given > 0 && *own > 0 && given != *own) refuse(", which --size contradicts");
    if (given > 0) *own = given;
  }
  if ((options.scale == "caffe" || options.scale == "torch") && form->channels != 3) {
    refuse(", but --scale ", options.scale, " is for 3 channels");
  }
  return *form;
}

// As `keras.applications.imagenet_utils.preprocess_input` computes it, in float32.
void scale_pixels(std::vector<float>& values, std::string_view scale) {
  constexpr std::array kCaffeMeans = {103.939F, 116.779F, 123.68F};
  constexpr std::array kTorchMeans = {0.485F, 0.456F, 0.406F};
  constexpr std::array kTorchDeviations = {0.229F, 0.224F, 0.225F};
  const auto change = [&](const auto& scaled) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = scaled(values[i], i % 3);
  };
  if (scale == "unit") change([](float x, std::size_t) { return x / 255; });
  if (scale == "signed") change([](float x, std::size_t) { return x / 127.5F - 1; });
  if (scale == "torch")
    change([&](float x, std::size_t i) { return (x / 255 - kTorchMeans[i]) / kTorchDeviations[i]; });
  if (scale == "caffe") {
    for (std::size_t i = 0; i < values.size(); i += 3) std::swap(values[i], values[i + 2]);
    change([&](float x, std::size_t i) { return x - kCaffeMeans[i]; });
  }
}

Image decode_image(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
  if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(bytes);
  if (bytes.empty()) fail(ErrorCode::damaged, "the file is empty");
  fail(ErrorCode::unsupported, "it is neither a JPEG nor a PNG file; save it as one of those");
}

Example example_of(const Image& image, const ImageForm& form, std::string_view scale) {
  const std::size_t pixels = image.height * image.width;
  std::vector<float> values(pixels * image.channels);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] =
        static_cast<float>(image.is_deep ? image.pixels[2 * i] << 8 | image.pixels[2 * i + 1] : image.pixels[i]);
  }
  scale_pixels(values, scale);
  const auto height = static_cast<std::int64_t>(image.height);
  const auto width = static_cast<std::int64_t>(image.width);
  switch (form.axes) {
    case ImageForm::Axes::channels_last:
      return {{height, width, form.channels}, std::move(values)};
    case ImageForm::Axes::no_channels:
      return {{height, width}, std::move(values)};
    case ImageForm::Axes::flat:
      return {{height * width * form.channels}, std::move(values)};
    case ImageForm::Axes::channels_first:
      break;
  }
  std::vector<float> planes(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) planes[i % image.channels * pixels + i / image.channels] = values[i];
  return {{form.channels, height, width}, std::move(planes)};
}

Example read_image(const std::string& path, const ImageForm& form, const ImageOptions& options) {
  constexpr std::uint64_t kLargestFile = std::uint64_t{1} << 30;
  const std::string bytes = converter::InputFile(path).read_whole(kLargestFile);
  try {
    Image image = decode_image(bytes);
    const std::size_t height = form.height > 0 ? form.height : image.height;
    const std::size_t width = form.width > 0 ? form.width : image.width;
    // Picking pixels first gives the same, and converts only those that are kept.
    if (options.interpolation != "nearest") image = with_channels(std::move(image), form.channels);
    image = with_channels(resized(std::move(image), height, width, options.interpolation), form.channels);
    return example_of(image, form, options.scale);
  } catch (const Error& error) {
    fail(error.code(), printable(path), ": ", error.what());
  }
}

}  // namespace

std::unique_ptr<ExampleReader> open_images(std::vector<std::string> paths, const Port& port,
                                           const ReaderContext& context) {
  const ImageForm form = form_of(port, context);
  const ImageOptions& options = context.arguments.image;
  if (options.scale.empty()) {
    context.note(
        "the model gets pixels from 0 to 255. If it was trained on scaled ones, give --scale; --scale none "
        "ends this note");
  }
  const auto decode = [form, options](const std::string& path) { return read_image(path, form, options); };
  return read_files(std::move(paths), port, {decode, form.has_batch_axis, form.height > 0 && form.width > 0}, context);
}

}  // namespace weightmap::cli
