// Mappings, in the calls that every POSIX system has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "runtime/src/system/file.h"
#include "runtime/src/system/mapping_guard.h"

namespace weightmap::sys {

/// Starts on a page; its last page may be partial.
using Pages = std::span<const std::byte>;

std::size_t page_size() noexcept;

class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})), guard_(std::move(other.guard_)) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(guard_, other.guard_);
    return *this;
  }
  ~Mapping();

  /// All of `file`, shared and read-only. The mapping outlives the descriptor.
  static Mapping of(const File& file);
  /// Private, writable memory of the size of `file`.
  static Mapping for_copy_of(const File& file);

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return bytes_; }
  void make_read_only() const noexcept;

 private:
  std::span<std::byte> bytes_;
  std::unique_ptr<MappingGuard> guard_;
};

/// Returns 0 or the error number.
int lock_pages(Pages pages) noexcept;

/// RLIMIT_MEMLOCK in bytes; empty if there is no limit.
std::optional<std::uint64_t> lock_limit() noexcept;

/// Reads a byte of each page by way of the kernel, which reports a page that it cannot get instead of raising SIGBUS.
/// Returns 0 or the error number: EFAULT for such a page.
int touch_pages(Pages pages) noexcept;

}  // namespace weightmap::sys
