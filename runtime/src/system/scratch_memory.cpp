#include "runtime/src/system/scratch_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#include "runtime/src/base/sizes.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define WEIGHTMAP_CLANG_ASAN
#endif
#endif

namespace weightmap::sys {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Clearing one huge page takes about as long as faulting in this much in small ones.
#if defined(__SANITIZE_ADDRESS__) || defined(WEIGHTMAP_CLANG_ASAN)
constexpr std::size_t kWorthHugePages = SIZE_MAX;  // The sanitizer guards only the heap.
#else
constexpr std::size_t kWorthHugePages = std::size_t{384} << 10;
#endif

}  // namespace

void ScratchMemory::Release::operator()(void* block) const noexcept {
  if (mapped_size == 0) return std::free(block);
  munmap(block, mapped_size);
}

void ScratchMemory::reserve(std::size_t size) {
  if (size <= size_) return;
  *this = {};
  if (size < kWorthHugePages) {
    block_.reset(std::aligned_alloc(64, round_up<std::size_t>(size, 64)));
    if (!block_) throw std::bad_alloc();
    start_ = static_cast<std::byte*>(block_.get());
  } else {
    size = round_up(size, kHugePage);
    void* block = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    block_ = {block, Release{size + kHugePage}};
    start_ = reinterpret_cast<std::byte*>(round_up<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(block), kHugePage));
#ifdef MADV_HUGEPAGE
    madvise(start_, size, MADV_HUGEPAGE);
#endif
  }
  size_ = size;
}

void discard_pages(std::span<const std::byte> part) noexcept {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto start = reinterpret_cast<std::uintptr_t>(part.data());
  const std::uintptr_t first = round_up(start, page);
  const std::uintptr_t end = (start + part.size()) / page * page;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
}

}  // namespace weightmap::sys
