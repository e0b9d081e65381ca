#include "converter/src/readers/hdf5/file.h"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <limits>
#include <new>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::converter::hdf5 {
namespace {

struct DriverSettings {
  const File* file;
};

struct DriverFile {
  H5FD_t base;  // First, as libhdf5 requires.
  const File* file;
  haddr_t end_of_addresses;
};

DriverFile* driver_file(H5FD_t* base) { return reinterpret_cast<DriverFile*>(base); }
const DriverFile* driver_file(const H5FD_t* base) { return reinterpret_cast<const DriverFile*>(base); }

hid_t register_driver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 511;  // From the range left to drivers that are not distributed on their own.
#endif
  driver.name = "weightmap";
  driver.maxaddr = std::numeric_limits<std::int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(DriverSettings);
  driver.open = [](const char*, unsigned, hid_t access, haddr_t) -> H5FD_t* {
    const auto* settings = static_cast<const DriverSettings*>(H5Pget_driver_info(access));
    if (settings == nullptr) return nullptr;
    return reinterpret_cast<H5FD_t*>(new (std::nothrow) DriverFile{{}, settings->file, 0});
  };
  driver.close = [](H5FD_t* base) -> herr_t {
    delete driver_file(base);
    return 0;
  };
  driver.query = [](const H5FD_t*, unsigned long* features) -> herr_t {
    *features = 0;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* base, H5FD_mem_t) { return driver_file(base)->end_of_addresses; };
  driver.set_eoa = [](H5FD_t* base, H5FD_mem_t, haddr_t end) -> herr_t {
    driver_file(base)->end_of_addresses = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* base, H5FD_mem_t) -> haddr_t { return driver_file(base)->file->image().size; };
  driver.read = [](H5FD_t* base, H5FD_mem_t, hid_t, haddr_t address, std::size_t size, void* into) -> herr_t {
    return driver_file(base)->file->read(address, {static_cast<std::byte*>(into), size}) ? 0 : -1;
  };
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) -> herr_t { return -1; };
  return H5FDregister(&driver);
}

hid_t driver_id() {
  static hid_t id = -1;
  if (H5Iget_type(id) != H5I_VFL) id = register_driver();  // The host program may have restarted the library.
  return id;
}

}  // namespace

File::File(Image image) : image_(std::move(image)) {
  const LibraryLock lock;
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS), "/");
  const DriverSettings settings{this};
  check(H5Pset_driver(access, driver_id(), &settings), "/");
  id_ = own(H5Fopen("image", H5F_ACC_RDONLY, access), "/");
}

File::~File() {
  const LibraryLock lock;
  id_ = Handle();
}

void File::charge_text(std::uint64_t size, std::string_view path) const {
  if (!range_fits(text_size_, size, image_.size)) {
    fail(ErrorCode::damaged, image_.label, ": the attribute ", quote(path), " claims more text than the file holds");
  }
  text_size_ += size;
}

bool File::read(std::uint64_t offset, std::span<std::byte> into) const noexcept {
  try {
    // libhdf5 reads ahead, and expects zeros past the end. It has checked the file's length when opening.
    const std::size_t present = offset < image_.size ? std::min<std::uint64_t>(into.size(), image_.size - offset) : 0;
    if (present > 0) image_.file.read(image_.offset + offset, into.first(present));
    std::fill(into.begin() + static_cast<std::ptrdiff_t>(present), into.end(), std::byte{0});
    return true;
  } catch (...) {
    read_failure_ = std::current_exception();
    return false;
  }
}

void File::fail_on(std::string_view path) const {
  const std::string cause = last_error();
  if (read_failure_) std::rethrow_exception(std::exchange(read_failure_, nullptr));
  if (cause.starts_with("truncated file")) {
    fail(ErrorCode::damaged, image_.label, ": the file is cut off: it has ", image_.size,
         " bytes, and its header says ", printable(cause.substr(cause.rfind(' ') + 1)));
  }
  const bool may_be_newer = cause.find("version") != std::string::npos;
  fail(ErrorCode::damaged, image_.label, ": the HDF5 file is damaged",
       may_be_newer ? ", or needs a newer library than this build's " H5_PACKAGE_VERSION : "", ": cannot read ",
       path.empty() || path == "/" ? "its header" : quote(path), " (", printable(cause), ")");
}

}  // namespace weightmap::converter::hdf5
