#include <csetjmp>
#include <cstdio>
// libjpeg's headers need FILE and size_t to be declared.
#include <jpeglib.h>
// And this needs that.
#include <jerror.h>

#include "runtime/src/base/message.h"
#include "tools/cli/decoders/media/image.h"

namespace weightmap::cli {
namespace {

// libjpeg reports an error by not returning, so the functions that call it hold nothing with a destructor.
class JpegDecoder {
 public:
  JpegDecoder() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = on_message;
    progress_.progress_monitor = limit_scans;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }

  Image decode(std::string_view bytes) {
    check(read_header(bytes));
    const bool is_cmyk = info_.out_color_space == JCS_CMYK;
    Image image(info_.image_height, info_.image_width, info_.num_components);
    if (info_.num_components != 1 && info_.num_components != 3 && !is_cmyk) {
      fail(ErrorCode::unsupported, "it is a JPEG file with ", info_.num_components, " channels; save it as RGB");
    }
    check(read_pixels(image));
    return is_cmyk ? from_inks(image) : std::move(image);
  }

 private:
  // Pillow takes the inks to be inverted, as Adobe's programs write them.
  static Image from_inks(const Image& inks) {
    Image image(inks.height, inks.width, 3);
    for (std::size_t i = 0; i < image.height * image.width * 3; ++i) {
      const int white = inks.pixels[i / 3 * 4 + 3];
      image.pixels[i] = white - ((255 - inks.pixels[i / 3 * 4 + i % 3]) * white + 127) / 255;
    }
    return image;
  }

  void check(bool succeeded) const {
    if (!succeeded) fail(ErrorCode::damaged, "it is no sound JPEG file: ", printable(message_));
  }

  bool read_header(std::string_view bytes) {
    if (setjmp(failure_) != 0) return false;
    jpeg_create_decompress(&info_);
    info_.progress = &progress_;
    jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&info_, TRUE);
    return true;
  }

  bool read_pixels(const Image& image) {
    if (setjmp(failure_) != 0) return false;
    jpeg_start_decompress(&info_);
    while (info_.output_scanline < info_.output_height) {
      JSAMPROW row = image.row(info_.output_scanline);
      jpeg_read_scanlines(&info_, &row, 1);
    }
    return true;
  }

  [[noreturn]] static void give_up(j_common_ptr info) {
    auto& self = *static_cast<JpegDecoder*>(info->client_data);
    info->err->format_message(info, self.message_);
    std::longjmp(self.failure_, 1);
  }

  // After these warnings the library makes up the pixels that it lacks.
  static void on_message(j_common_ptr info, int /*level*/) {
    for (const int code : {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC}) {
      if (info->err->msg_code == code) give_up(info);
    }
  }

  // Each scan of a progressive file goes over the whole picture, and a few bytes can ask for one.
  static void limit_scans(j_common_ptr info) {
    constexpr int kMostScans = 100;
    auto& self = *static_cast<JpegDecoder*>(info->client_data);
    if (self.info_.input_scan_number <= kMostScans) return;
    std::snprintf(self.message_, sizeof self.message_, "it has more than %d scans", kMostScans);
    std::longjmp(self.failure_, 1);
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf failure_{};
  char message_[JMSG_LENGTH_MAX] = {};
};

}  // namespace

Image decode_jpeg(std::string_view bytes) { return JpegDecoder().decode(bytes); }

}  // namespace weightmap::cli
