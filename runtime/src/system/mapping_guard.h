// Surviving a file that shrinks or fails under its mapping.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>

#include "runtime/src/system/file.h"

namespace weightmap::sys {

/// While it lives, a bus error within a file's mapping sets a flag and turns the mapping into zeros, so that the
/// reader goes on. Whoever reads the mapping must then discard the result.
///
/// The first guard installs the process's handler for SIGBUS, which passes other faults on.
class MappingGuard {
 public:
  /// `mapping` is all of `file`, which has a `guarding`, and must outlive the guard. The kept range is for bytes that
  /// readers trust once they have checked them: its pages are replaced by a copy, which nothing can change.
  MappingGuard(std::span<const std::byte> mapping, const File& file);
  MappingGuard(const MappingGuard&) = delete;
  MappingGuard& operator=(const MappingGuard&) = delete;
  ~MappingGuard();

 private:
  std::shared_ptr<std::atomic<bool>> faulted_;
  std::size_t slot_;
};

}  // namespace weightmap::sys
