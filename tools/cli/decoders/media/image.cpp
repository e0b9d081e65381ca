#include "tools/cli/decoders/media/image.h"

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {

Image::Image(std::size_t rows, std::size_t columns, std::size_t samples, bool of_16_bits)
    : height(rows), width(columns), channels(samples), is_deep(of_16_bits) {
  if (width > kMostPixels / height) {
    fail(ErrorCode::limit_exceeded, "it has ", width, " by ", height, " pixels, and the limit is ",
         number_text(kMostPixels), " in all; scale it down first");
  }
  // Not cleared, so that a file which ends early costs no more memory than it fills.
  pixels.reset(new std::uint8_t[height * width * pixel_bytes()]);
}

Image with_channels(Image image, std::size_t channels) {
  if (image.channels == channels) return image;
  Image result(image.height, image.width, channels);
  const bool is_grey = image.channels <= 2;
  const std::uint8_t* from = image.pixels.get();
  std::uint8_t* to = result.pixels.get();
  for (std::size_t left = image.height * image.width; left > 0; --left, from += image.pixel_bytes(), to += channels) {
    // Pillow clips 16 bits to 8, and does not scale them.
    const std::uint8_t first = !image.is_deep ? from[0] : from[0] > 0 ? 255 : from[1];
    // ITU-R 601's weights, in 16 bits.
    to[0] = is_grey || channels > 1 ? first : (from[0] * 19595 + from[1] * 38470 + from[2] * 7471 + 0x8000) >> 16;
    for (std::size_t i = 1; i < 3 && channels > 1; ++i) to[i] = is_grey ? first : from[i];
    if (channels == 4) to[3] = image.channels == 2 ? from[1] : image.key == std::array{to[0], to[1], to[2]} ? 0 : 255;
  }
  return result;
}

}  // namespace weightmap::cli
