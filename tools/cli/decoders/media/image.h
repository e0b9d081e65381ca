// Pictures, with the pixels that Pillow gives them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace weightmap::cli {

inline constexpr std::size_t kMostPixels = std::size_t{1} << 27;

struct Image {
  Image() = default;
  /// The pixels are not set. Throws past `kMostPixels`.
  Image(std::size_t rows, std::size_t columns, std::size_t samples, bool of_16_bits = false);

  [[nodiscard]] std::size_t pixel_bytes() const { return channels * (is_deep ? 2 : 1); }
  [[nodiscard]] std::uint8_t* row(std::size_t y) const { return pixels.get() + y * width * pixel_bytes(); }

  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 0;  ///< Grey, grey and alpha, RGB or RGBA.
  bool is_deep = false;      ///< Grey of 16 bits, the high byte first.
  /// The colour that `with_channels` makes transparent in RGBA.
  std::optional<std::array<std::uint8_t, 3>> key;
  std::unique_ptr<std::uint8_t[]> pixels;
};

// Their errors do not name the file.
Image decode_jpeg(std::string_view bytes);
Image decode_png(std::string_view bytes);

/// As grey, RGB or RGBA. Alpha is dropped, not blended.
Image with_channels(Image image, std::size_t channels);

/// `method` is one of Pillow's, such as "nearest" or "bilinear".
Image resized(Image image, std::size_t height, std::size_t width, std::string_view method);

}  // namespace weightmap::cli
