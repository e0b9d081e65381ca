// Resizing with Pillow's positions and rounding, since a model sees the difference from any other library's.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "runtime/src/base/message.h"
#include "tools/cli/decoders/media/image.h"

namespace weightmap::cli {
namespace {

struct Filter {
  std::string_view name;
  double radius;
  double (*weight)(double distance);  ///< Within the radius.
};

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

double cubic(double distance) {
  const double x = std::abs(distance);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (((x - 5) * x + 8) * x - 4);
}

constexpr Filter kFilters[] = {
    {"box", 0.5, [](double x) { return x > -0.5 ? 1.0 : 0.0; }},
    {"bilinear", 1, [](double x) { return 1 - std::abs(x); }},
    {"hamming", 1, [](double x) { return sinc(x) * (0.54F + 0.46F * std::cos(x * std::numbers::pi)); }},
    {"bicubic", 2, cubic},
    {"lanczos", 3, [](double x) { return sinc(x) * sinc(x / 3); }},
};

constexpr int kFractionBits = 22;

/// The pixels that make one of the result, along one axis.
struct Taps {
  std::size_t first = 0;
  std::vector<std::int32_t> weights;
};

Taps taps_for(const Filter& filter, std::size_t from, std::size_t to, std::size_t position) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double stretch = std::max(step, 1.0);
  const double centre = (static_cast<double>(position) + 0.5) * step;
  const auto bound = [&](double side) {
    return static_cast<std::size_t>(
        std::clamp(centre + side * filter.radius * stretch + 0.5, 0.0, static_cast<double>(from)));
  };
  Taps taps{bound(-1), {}};
  std::vector<double> exact;
  for (std::size_t i = taps.first; i < bound(1); ++i) {
    const double distance = (static_cast<double>(i) - centre + 0.5) * (1 / stretch);
    exact.push_back(std::abs(distance) <= filter.radius ? filter.weight(distance) : 0);
  }
  const double total = std::accumulate(exact.begin(), exact.end(), 0.0);
  for (const double weight : exact) {
    taps.weights.push_back(total == 0 ? 0
                                      : static_cast<std::int32_t>(std::lround(weight / total * (1 << kFractionBits))));
  }
  return taps;
}

// Sees the pixels as [outer, from, inner] bytes, and filters the middle axis.
void filter_axis(const Filter& filter, const Image& source, const Image& target, std::size_t outer, std::size_t from,
                 std::size_t to, std::size_t inner) {
  std::vector<Taps> all;
  for (std::size_t i = 0; i < to; ++i) all.push_back(taps_for(filter, from, to, i));
  std::uint8_t* next = target.pixels.get();
  for (std::size_t line = 0; line < outer; ++line) {
    for (const Taps& taps : all) {
      const std::uint8_t* const first = source.pixels.get() + (line * from + taps.first) * inner;
      for (std::size_t i = 0; i < inner; ++i) {
        std::int32_t sum = 1 << (kFractionBits - 1);
        for (std::size_t tap = 0; tap < taps.weights.size(); ++tap) sum += first[tap * inner + i] * taps.weights[tap];
        *next++ = std::clamp(sum >> kFractionBits, 0, 255);
      }
    }
  }
}

// `change` gets each colour of an RGBA image with its alpha.
void change_colours(const Image& image, int (*change)(int colour, int alpha)) {
  for (std::size_t i = 0; image.channels == 4 && i < image.height * image.width * 4; ++i) {
    if (i % 4 != 3) image.pixels[i] = change(image.pixels[i], image.pixels[i | 3]);
  }
}

// The position grows by addition, whose rounding decides where a centre falls between two pixels.
std::vector<std::size_t> nearest_positions(std::size_t from, std::size_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  std::vector<std::size_t> positions;
  for (double centre = step / 2; positions.size() < to; centre += step) {
    positions.push_back(std::min(static_cast<std::size_t>(centre), from - 1));
  }
  return positions;
}

Image nearest(const Image& image, std::size_t height, std::size_t width) {
  Image result(height, width, image.channels, image.is_deep);
  result.key = image.key;
  const std::size_t bytes = image.pixel_bytes();
  const std::vector<std::size_t> columns = nearest_positions(image.width, width);
  std::uint8_t* next = result.pixels.get();
  for (const std::size_t y : nearest_positions(image.height, height)) {
    for (const std::size_t x : columns) next = std::copy_n(image.row(y) + x * bytes, bytes, next);
  }
  return result;
}

}  // namespace

Image resized(Image image, std::size_t height, std::size_t width, std::string_view method) {
  if (image.height == height && image.width == width) return image;
  const Filter* const filter = std::ranges::find(kFilters, method, &Filter::name);
  if (filter == std::end(kFilters)) return nearest(image, height, width);
  if (image.is_deep) fail(ErrorCode::unsupported, "grey of 16 bits is resized only by --interpolation nearest");
  change_colours(image, [](int colour, int alpha) { return (colour * alpha + 127) / 255; });
  if (image.width != width) {
    Image narrower(image.height, width, image.channels);
    filter_axis(*filter, image, narrower, image.height, image.width, width, image.channels);
    image = std::move(narrower);
  }
  if (image.height != height) {
    Image lower(height, width, image.channels);
    filter_axis(*filter, image, lower, 1, image.height, height, width * image.channels);
    image = std::move(lower);
  }
  change_colours(image,
                 [](int colour, int alpha) { return alpha == 0 ? colour : std::min(255 * colour / alpha, 255); });
  return image;
}

}  // namespace weightmap::cli
