// An image opened by libhdf5, through a driver of our own. That lets it read a zip member in place, and leaves it no
// way to lock, write or open any file.
#pragma once

#include <exception>
#include <string_view>

#include "converter/src/readers/hdf5/image.h"
#include "converter/src/readers/hdf5/library.h"

namespace weightmap::converter::hdf5 {

class File {
 public:
  explicit File(Image image);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const Image& image() const { return image_; }
  [[nodiscard]] hid_t id() const { return id_; }

  /// Passes on the result of a libhdf5 call, or throws if it is negative. `path` is the object being read.
  template <typename Result>
  Result check(Result result, std::string_view path) const {
    if (result < 0) fail_on(path);
    return result;
  }
  [[nodiscard]] Handle own(hid_t id, std::string_view path) const { return Handle(check(id, path)); }

  /// Counts the bytes of attributes before they are read, and throws once they could not all be in the file.
  void charge_text(std::uint64_t size, std::string_view path) const;

  /// For the driver, which may not throw through libhdf5: a failure is kept for `check`.
  bool read(std::uint64_t offset, std::span<std::byte> into) const noexcept;

 private:
  [[noreturn]] void fail_on(std::string_view path) const;

  Image image_;
  mutable std::exception_ptr read_failure_;
  mutable std::uint64_t text_size_ = 0;
  Handle id_;
};

}  // namespace weightmap::converter::hdf5
