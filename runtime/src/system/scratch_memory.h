#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace weightmap::sys {

/// Private memory at a multiple of 64 bytes, made cheap to touch for the first time.
class ScratchMemory {
 public:
  /// Grows to at least `size`, losing the contents. Throws `std::bad_alloc`.
  void reserve(std::size_t size);

  [[nodiscard]] std::byte* data() const noexcept { return start_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  struct Release {
    std::size_t mapped_size;  // 0 for heap memory.
    void operator()(void* block) const noexcept;
  };

  std::unique_ptr<void, Release> block_{nullptr, Release{}};
  std::byte* start_ = nullptr;
  std::size_t size_ = 0;
};

/// Gives the system back the whole pages within a part of a `ScratchMemory`, whose contents are lost.
void discard_pages(std::span<const std::byte> part) noexcept;

}  // namespace weightmap::sys
