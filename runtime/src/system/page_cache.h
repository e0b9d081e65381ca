// Steering the page cache: the calls that differ between systems. page_cache_linux.cpp has the tuned form and
// page_cache_posix.cpp the plain one; the build takes one of them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "runtime/src/system/file.h"
#include "runtime/src/system/mapping.h"

namespace weightmap::sys {

enum class Reading {
  in_bulk,    ///< A fault fetches a huge page where the kernel can, and otherwise its usual read-around.
  scattered,  ///< A fault fetches one page.
};

/// A hint, which a system may ignore.
void advise(Pages pages, Reading reading) noexcept;

/// Returns when `pages` are resident and mapped, with 0, or with an error number: EFAULT if the file cannot
/// supply one of them.
int populate(Pages pages) noexcept;

/// Charges `pages` to RLIMIT_MEMLOCK before they are read, where the system can, so that a refusal comes at once.
/// Returns 0 or the error number.
int reserve_lock(Pages pages) noexcept;

/// Unmaps `pages`, which map `file` from `offset`, and asks the cache to drop those that no other mapping uses.
/// Their addresses stay valid. `file` is null if it can no longer be opened.
void evict(Pages pages, const File* file, std::uint64_t offset) noexcept;

/// Sets the lowest bit of one flag per page to whether it is resident; false on failure.
bool query_residency(Pages pages, std::span<unsigned char> flags) noexcept;

/// Whether `query_residency` tells the truth about `mapping`, the whole of the file at `path`. Linux calls every
/// page resident for a user who neither owns nor may write the file.
bool residency_is_visible(Pages mapping, const std::string& path) noexcept;

/// Whether the byte at `offset` is known to be readable without waiting for the disk.
bool reads_without_waiting(const File& file, std::uint64_t offset) noexcept;

}  // namespace weightmap::sys
