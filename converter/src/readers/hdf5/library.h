// Calling libhdf5 safely: one thread at a time, silently, and without plugins.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

namespace weightmap::converter::hdf5 {

/// Must exist during every call into libhdf5. Restores the host program's settings when it ends.
class LibraryLock {
 public:
  LibraryLock();
  LibraryLock(const LibraryLock&) = delete;
  LibraryLock& operator=(const LibraryLock&) = delete;
  ~LibraryLock();

 private:
  std::lock_guard<std::recursive_mutex> turn_;
  H5E_auto2_t error_printer_ = nullptr;
  void* error_printer_data_ = nullptr;
  unsigned plugin_types_ = 0;
};

/// Owns an identifier of any kind, or a negative value.
class Handle {
 public:
  explicit Handle(hid_t id = -1) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// The innermost cause of the last failed call.
std::string last_error();

}  // namespace weightmap::converter::hdf5
