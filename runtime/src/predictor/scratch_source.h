// Where a run gets its scratch memory. All but small blocks are lent for one run at a time, so that a process keeps as
// many as it has had runs at once, however many predictors are idle.
#pragma once

#include <cstddef>

#include "runtime/src/system/scratch_memory.h"

namespace weightmap::executor {

struct SharedBlock;

/// One predictor's. A shared block lasts as long as the source that made it, or until that has long needed far less.
class ScratchSource {
 public:
  /// Lasts for a run, and then gives back what that has reserved.
  class Loan {
   public:
    explicit Loan(ScratchSource& source) noexcept : source_(source) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { source_.give_back(); }

   private:
    ScratchSource& source_;
  };

  ScratchSource() = default;
  ScratchSource(const ScratchSource&) = delete;
  ScratchSource& operator=(const ScratchSource&) = delete;
  ~ScratchSource() { free_shared_blocks(); }

  /// Only during a `Loan`. What was reserved before is lost. Throws `std::bad_alloc`.
  void reserve(std::size_t size);
  [[nodiscard]] std::byte* data() const noexcept;
  /// Its own memory, and the shared blocks that would be freed with it.
  [[nodiscard]] std::size_t kept_bytes() const noexcept;

 private:
  void give_back() noexcept;
  void free_shared_blocks() noexcept;

  sys::ScratchMemory small_;
  SharedBlock* borrowed_ = nullptr;
  std::size_t largest_made_ = 0;  // Of the shared blocks that it may still own.
  unsigned far_smaller_runs_ = 0;
  bool has_run_large_ = false;
};

}  // namespace weightmap::executor
