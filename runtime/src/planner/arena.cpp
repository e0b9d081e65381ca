#include "runtime/src/planner/arena.h"

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/planner/scratch_layout.h"

namespace weightmap::executor {
namespace {

constexpr std::size_t kSmallestBlock = std::size_t{16} << 10;
constexpr std::size_t kLargestUsualBlock = std::size_t{16} << 20;

}  // namespace

void* BlockAllocator::allocate(std::size_t bytes) {
  bytes = round_up(bytes, alignof(Item));
  if (mark_.blocks == 0 || bytes > blocks_[mark_.blocks - 1].size - mark_.offset) {
    if (mark_.blocks == blocks_.size()) blocks_.emplace_back();
    if (Block& next = blocks_[mark_.blocks]; next.size < std::max<std::size_t>(bytes, 1)) {
      const std::size_t size = std::max(bytes, std::clamp(mark_.used, kSmallestBlock, kLargestUsualBlock));
      next = {std::unique_ptr<std::byte[]>(new std::byte[size]), size};
    }
    mark_ = {mark_.blocks + 1, 0, mark_.used};
  }
  std::byte* start = blocks_[mark_.blocks - 1].bytes.get() + mark_.offset;
  mark_.offset += bytes;
  mark_.used += bytes;
  return start;
}

void BlockAllocator::shrink(std::size_t from_bytes, std::size_t to_bytes) {
  const std::size_t freed = round_up(from_bytes, alignof(Item)) - round_up(to_bytes, alignof(Item));
  mark_.offset -= freed;
  mark_.used -= freed;
}

std::size_t BlockAllocator::held_bytes() const noexcept {
  std::size_t bytes = 0;
  for (const Block& block : blocks_) bytes += block.size;
  return bytes;
}

void Arena::set_limit(std::size_t limit, std::size_t taken) {
  limit_ = limit;
  taken_ = taken;
}

void Arena::check_room(std::size_t count, std::size_t size) const {
  const std::size_t used = taken_ + memory_.mark().used + items_.size() * sizeof(Item);
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || !range_fits(used, bytes, limit_)) {
    fail(ErrorCode::limit_exceeded, "the strings and ids of this run need more scratch memory than the limit of ",
         limit_, " bytes", kHowToRaiseLimit);
  }
}

void Arena::clear() {
  measured_.clear();
  kept_memory_ = {};
  kept_items_ = 0;
  start_piece();
}

void Arena::start_piece() {
  memory_.rewind(kept_memory_);
  items_.resize(kept_items_);
}

void Arena::add(std::span<const Item> items, Handle* handles) {
  check_room(items.size(), sizeof(Item));
  constexpr std::size_t kMostItems = std::numeric_limits<std::uint32_t>::max();
  if (!range_fits(items_.size(), items.size(), kMostItems)) {
    fail(ErrorCode::limit_exceeded, "a piece of a batch may hold ", kMostItems, " strings and ids");
  }
  for (std::size_t i = 0; i < items.size(); ++i) handles[i] = static_cast<Handle>(items_.size() + i);
  items_.insert(items_.end(), items.begin(), items.end());
}

void Arena::keep_measured(std::span<const Handle> rows) {
  const std::span<Handle> kept = allocate<Handle>(rows.size());
  std::ranges::copy(rows, kept.begin());
  measured_.push_back({kept});
  kept_memory_ = memory_.mark();
  kept_items_ = items_.size();
}

std::span<const Handle> Arena::take_measured(std::size_t position, std::size_t count) {
  Measured& measured = measured_.at(position);
  if (measured.next == measured.rows.size()) measured.next = 0;
  if (!range_fits(measured.next, count, measured.rows.size())) {
    fail(ErrorCode::unsupported, "the number of its rows depends on the batch size");
  }
  measured.next += count;
  return measured.rows.subspan(measured.next - count, count);
}

}  // namespace weightmap::executor
