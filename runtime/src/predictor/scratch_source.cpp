#include "runtime/src/predictor/scratch_source.h"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <tuple>
#include <utility>

#include "runtime/src/system/fork_guard.h"

namespace weightmap::executor {

struct SharedBlock {
  sys::ScratchMemory memory;
  std::size_t size = 0;
  const ScratchSource* owner = nullptr;  // Without one, the block is freed when its loan ends.
  const ScratchSource* last_borrower = nullptr;
  bool lent = false;
};

namespace {

constexpr std::size_t kSmallestShared = std::size_t{256} << 10;
// A block this large is kept only by a predictor that has shown that it runs more than once.
constexpr std::size_t kLargeBlock = std::size_t{64} << 20;
constexpr unsigned kRunsBeforeShrinking = 16;

using SharedBlocks = std::list<SharedBlock>;

// Unmapping takes milliseconds, so blocks leave the list under the lock, and are freed after it.
class Shelf {
 public:
  /// The idle block that suits best, or null if none is large enough.
  SharedBlock* lend(const ScratchSource* borrower, std::size_t size) {
    // The borrower's last block may still be in its caches.
    const auto rank = [&](const SharedBlock& block) { return std::tuple(block.last_borrower != borrower, block.size); };
    const std::lock_guard lock(mutex_);
    SharedBlock* best = nullptr;
    for (SharedBlock& block : blocks_) {
      if (!block.lent && block.size >= size && (best == nullptr || rank(block) < rank(*best))) best = &block;
    }
    if (best == nullptr) return nullptr;
    best->lent = true;
    best->last_borrower = borrower;
    return best;
  }

  /// A new block, which is lent. One that is kept takes the place of an idle one.
  SharedBlock* make(const ScratchSource* borrower, std::size_t size, bool keep) {
    if (keep) free_one_idle();
    SharedBlocks made;
    SharedBlock& block = made.emplace_back(
        SharedBlock{.size = size, .owner = keep ? borrower : nullptr, .last_borrower = borrower, .lent = true});
    block.memory.reserve(size);
    const std::lock_guard lock(mutex_);
    blocks_.splice(blocks_.end(), made);
    return &block;
  }

  void take_back(SharedBlock& block) noexcept {
    SharedBlocks freed;
    const std::lock_guard lock(mutex_);
    block.lent = false;
    if (block.owner == nullptr) remove_unowned(freed);
  }

  std::size_t owned_bytes(const ScratchSource* owner) noexcept {
    std::size_t bytes = 0;
    const std::lock_guard lock(mutex_);
    for (const SharedBlock& block : blocks_) {
      if (block.owner == owner) bytes += block.memory.size();
    }
    return bytes;
  }

  void disown(const ScratchSource* owner) noexcept {
    SharedBlocks freed;
    const std::lock_guard lock(mutex_);
    for (SharedBlock& block : blocks_) {
      if (block.owner == owner) block.owner = nullptr;
    }
    remove_unowned(freed);
  }

 private:
  void free_one_idle() noexcept {
    SharedBlocks freed;
    const std::lock_guard lock(mutex_);
    const auto idle = std::find_if(blocks_.begin(), blocks_.end(), [](const auto& block) { return !block.lent; });
    if (idle != blocks_.end()) freed.splice(freed.end(), blocks_, idle);
  }

  void remove_unowned(SharedBlocks& freed) noexcept {
    for (auto next = blocks_.begin(); next != blocks_.end();) {
      const auto block = next++;
      if (block->owner == nullptr && !block->lent) freed.splice(freed.end(), blocks_, block);
    }
  }

  std::mutex mutex_;
  SharedBlocks blocks_;
  // In a forked child, the blocks of other threads' runs stay lent.
  const sys::ForkGuard fork_guard_{mutex_, [] {}};
};

// Never destroyed, since a predictor may outlive this file's statics. Not a guarded static: a fork during its
// initialisation would leave the child waiting forever.
Shelf& shelf() {
  static Shelf* instance = nullptr;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { instance = new Shelf; });
  return *instance;
}

}  // namespace

std::byte* ScratchSource::data() const noexcept { return (borrowed_ != nullptr ? borrowed_->memory : small_).data(); }

std::size_t ScratchSource::kept_bytes() const noexcept {
  return small_.size() + (largest_made_ > 0 ? shelf().owned_bytes(this) : 0);
}

void ScratchSource::give_back() noexcept {
  if (borrowed_ != nullptr) shelf().take_back(*std::exchange(borrowed_, nullptr));
}

void ScratchSource::reserve(std::size_t size) {
  give_back();
  far_smaller_runs_ = size < largest_made_ / 4 ? far_smaller_runs_ + 1 : 0;
  if (far_smaller_runs_ >= kRunsBeforeShrinking) free_shared_blocks();
  if (size < kSmallestShared) return small_.reserve(size);
  const bool keep = size < kLargeBlock || std::exchange(has_run_large_, true);
  borrowed_ = shelf().lend(this, size);
  if (borrowed_ != nullptr) return;
  borrowed_ = shelf().make(this, size, keep);
  if (keep) largest_made_ = std::max(largest_made_, size);
}

void ScratchSource::free_shared_blocks() noexcept {
  if (std::exchange(largest_made_, 0) > 0) shelf().disown(this);
}

}  // namespace weightmap::executor
