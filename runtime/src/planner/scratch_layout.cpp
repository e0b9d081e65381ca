#include "runtime/src/planner/scratch_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "runtime/src/base/sizes.h"

namespace weightmap::executor {
namespace {

// A best-fit allocator of offsets.
class Holes {
 public:
  std::size_t take(std::size_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      remove(offset, size);
      if (size > bytes) add(offset + bytes, size - bytes);
      return offset;
    }
    const std::size_t offset = absorb_hole_before(end_);
    end_ = offset + bytes;
    return offset;
  }

  void give_back(std::size_t offset, std::size_t bytes) {
    std::size_t end = offset + bytes;
    if (const auto after = by_offset_.find(end); after != by_offset_.end()) {
      end += after->second;
      remove(after->first, after->second);
    }
    offset = absorb_hole_before(offset);
    add(offset, end - offset);
  }

  [[nodiscard]] std::size_t end() const { return end_; }

 private:
  // Removes the hole that ends at `offset`, if any, and returns where the free stretch starts.
  std::size_t absorb_hole_before(std::size_t offset) {
    const auto after = by_offset_.lower_bound(offset);
    if (after == by_offset_.begin()) return offset;
    const auto [start, size] = *std::prev(after);
    if (start + size != offset) return offset;
    remove(start, size);
    return start;
  }

  void add(std::size_t offset, std::size_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  void remove(std::size_t offset, std::size_t size) {
    by_offset_.erase(offset);
    by_size_.erase({size, offset});
  }

  std::map<std::size_t, std::size_t> by_offset_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
  std::size_t end_ = 0;
};

std::size_t lay_out_in_order(std::span<Lifetime> lifetimes) {
  // Even times are the starts of steps, odd times their ends.
  std::vector<std::pair<std::size_t, Lifetime*>> events;
  events.reserve(2 * lifetimes.size());
  for (Lifetime& lifetime : lifetimes) {
    events.emplace_back(2 * lifetime.first_step, &lifetime);
    events.emplace_back(2 * lifetime.last_step + 1, &lifetime);
  }
  std::sort(events.begin(), events.end());
  Holes holes;
  for (const auto& [time, lifetime] : events) {
    const std::size_t bytes = round_up(lifetime->bytes, kScratchAlignment);
    if (time % 2 == 0) {
      lifetime->offset = holes.take(bytes);
    } else {
      holes.give_back(lifetime->offset, bytes);
    }
  }
  return holes.end();
}

// Each buffer takes the lowest offset that the larger ones of its time leave free. That takes quadratic time.
std::size_t lay_out_largest_first(std::span<Lifetime> lifetimes) {
  std::vector<Lifetime*> by_size;
  for (Lifetime& lifetime : lifetimes) by_size.push_back(&lifetime);
  std::stable_sort(by_size.begin(), by_size.end(),
                   [](const Lifetime* a, const Lifetime* b) { return a->bytes > b->bytes; });
  std::vector<const Lifetime*> by_offset;
  std::size_t end = 0;
  for (Lifetime* next : by_size) {
    next->offset = 0;
    for (const Lifetime* other : by_offset) {
      if (other->first_step > next->last_step || other->last_step < next->first_step) continue;
      if (other->offset >= next->offset + next->bytes) break;
      next->offset = std::max(next->offset, round_up(other->offset + other->bytes, kScratchAlignment));
    }
    const auto is_before = [&](const Lifetime* other) { return other->offset <= next->offset; };
    by_offset.insert(std::partition_point(by_offset.begin(), by_offset.end(), is_before), next);
    end = std::max(end, round_up(next->offset + next->bytes, kScratchAlignment));
  }
  return end;
}

}  // namespace

std::size_t lay_out_scratch(std::span<Lifetime> lifetimes) {
  // Trying again pays only where the first touch of the memory saved would take longer.
  constexpr std::size_t kSmallBlock = std::size_t{2} << 20;
  constexpr std::size_t kMostToSort = 400;
  const std::size_t size = lay_out_in_order(lifetimes);
  if (size <= kSmallBlock || lifetimes.size() > kMostToSort) return size;
  std::vector<Lifetime> other(lifetimes.begin(), lifetimes.end());
  const std::size_t other_size = lay_out_largest_first(other);
  if (other_size < size) std::copy(other.begin(), other.end(), lifetimes.begin());
  return std::min(size, other_size);
}

}  // namespace weightmap::executor
