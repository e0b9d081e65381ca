#include <png.h>

#include <cstdio>
#include <cstring>

#include "runtime/src/base/message.h"
#include "tools/cli/decoders/media/image.h"

namespace weightmap::cli {
namespace {

// libpng's simplified interface would apply gamma and blend alpha, which Pillow does not. This one reports an error
// by not returning, so the functions that call it hold nothing with a destructor.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, give_up, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image decode() {
    if (info_ == nullptr) throw std::bad_alloc();
    check(read_header());
    Image image(png_get_image_height(png_, info_), png_get_image_width(png_, info_), png_get_channels(png_, info_),
                png_get_bit_depth(png_, info_) == 16);
    image.key = key_;
    check(read_pixels(image));
    return image;
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) fail(ErrorCode::damaged, "it is no sound PNG file: ", printable(message_));
  }

  bool read_header() {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    png_set_read_fn(png_, this, read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // Text and profiles change no pixel.
    png_read_info(png_, info_);
    // The rest allocates rows. The caller refuses the size.
    if (png_get_image_width(png_, info_) > kMostPixels / png_get_image_height(png_, info_)) return true;
    const int colour_type = png_get_color_type(png_, info_);
    if (colour_type == PNG_COLOR_TYPE_PALETTE) {
      png_set_palette_to_rgb(png_);
    } else {
      read_key(colour_type == PNG_COLOR_TYPE_GRAY);
      if (png_get_bit_depth(png_, info_) < 8) png_set_expand_gray_1_2_4_to_8(png_);
    }
    if (colour_type != PNG_COLOR_TYPE_GRAY) png_set_strip_16(png_);
    passes_ = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return true;
  }

  // libpng would compare the transparent colour with the file's samples. Pillow compares its low bytes with the pixels
  // of 8 bits, and scales it to those only from 1 bit.
  void read_key(bool is_grey) {
    png_color_16p colour = nullptr;
    if (png_get_tRNS(png_, info_, nullptr, nullptr, &colour) == 0) return;
    const bool is_white = png_get_bit_depth(png_, info_) == 1 && colour->gray != 0;
    const auto low_byte = [&](png_uint_16 sample) {
      return static_cast<std::uint8_t>(is_white ? 255 : is_grey ? colour->gray : sample);
    };
    key_ = {low_byte(colour->red), low_byte(colour->green), low_byte(colour->blue)};
  }

  bool read_pixels(const Image& image) {
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    read_rows(image);
    return true;
  }

  [[gnu::noinline]] void read_rows(const Image& image) const {
    for (std::size_t i = 0; i < passes_ * image.height; ++i) png_read_row(png_, image.row(i % image.height), nullptr);
  }

  static void read(png_structp png, png_bytep target, std::size_t size) {
    std::string_view& unread = static_cast<PngDecoder*>(png_get_io_ptr(png))->unread_;
    if (size > unread.size()) png_error(png, "it is cut off");
    std::memcpy(target, unread.data(), size);
    unread.remove_prefix(size);
  }

  [[noreturn]] static void give_up(png_structp png, png_const_charp message) {
    auto& self = *static_cast<PngDecoder*>(png_get_error_ptr(png));
    std::snprintf(self.message_, sizeof self.message_, "%s", message);
    png_longjmp(png, 1);
  }

  char message_[200] = {};
  std::string_view unread_;
  png_structp png_;
  png_infop info_;
  std::size_t passes_ = 1;
  decltype(Image::key) key_;
};

}  // namespace

Image decode_png(std::string_view bytes) { return PngDecoder(bytes).decode(); }

}  // namespace weightmap::cli
