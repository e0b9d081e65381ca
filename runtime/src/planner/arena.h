// Where a run keeps its strings, longs and rows. A value's cells stay four bytes wide, and hold handles to them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace weightmap::executor {

/// A long, a string or a row of those; the planner knows which. It may point into an input, the mapping or the arena.
struct Item {
  const void* start;
  std::int64_t number;  ///< The long itself, or else the size.

  static Item of(std::int64_t number) { return {nullptr, number}; }
  static Item of(std::string_view text) { return {text.data(), std::ssize(text)}; }
  static Item of(std::span<const Item> row) { return {row.data(), std::ssize(row)}; }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(number); }
  [[nodiscard]] std::string_view text() const { return {static_cast<const char*>(start), size()}; }
  [[nodiscard]] std::span<const Item> row() const { return {static_cast<const Item*>(start), size()}; }
};

enum class Handle : std::uint32_t {};

/// Hands out memory that never moves, and keeps its blocks for the next run.
class BlockAllocator {
 public:
  struct Mark {
    std::size_t blocks = 0;  ///< How many are in use.
    std::size_t offset = 0;  ///< In the last of those.
    std::size_t used = 0;
  };

  /// Aligned for an `Item`, and never null.
  void* allocate(std::size_t bytes);
  /// Gives back the end of the latest allocation.
  void shrink(std::size_t from_bytes, std::size_t to_bytes);
  [[nodiscard]] std::size_t held_bytes() const noexcept;
  [[nodiscard]] const Mark& mark() const { return mark_; }
  /// Frees all that was allocated since.
  void rewind(const Mark& mark) { mark_ = mark; }

 private:
  struct Block {
    std::unique_ptr<std::byte[]> bytes;
    std::size_t size = 0;
  };

  std::vector<Block> blocks_;
  Mark mark_;
};

/// For one thread at a time. Whatever adds to it throws `ErrorCode::limit_exceeded` past the limit.
class Arena {
 public:
  /// `taken` of the `limit` bytes are spent elsewhere.
  void set_limit(std::size_t limit, std::size_t taken);
  /// Throws unless this much more would fit.
  void check_room(std::size_t count, std::size_t size) const;

  /// What it keeps between runs.
  [[nodiscard]] std::size_t held_bytes() const noexcept {
    return memory_.held_bytes() + items_.capacity() * sizeof(Item);
  }

  /// Forgets everything.
  void clear();
  /// Forgets everything but the measured rows.
  void start_piece();

  [[nodiscard]] const Item& operator[](Handle handle) const { return items_[static_cast<std::size_t>(handle)]; }
  /// Stores each item, and writes its handle.
  void add(std::span<const Item> items, Handle* handles);

  template <typename T>
  std::span<T> allocate(std::size_t count) {
    check_room(count, sizeof(T));
    return {static_cast<T*>(memory_.allocate(count * sizeof(T))), count};
  }
  /// Cuts the latest allocation down to `count` elements.
  template <typename T>
  std::span<T> shrink(std::span<T> latest, std::size_t count) {
    memory_.shrink(latest.size_bytes(), count * sizeof(T));
    return latest.first(count);
  }

  /// Keeps these rows, and all that the arena holds so far, until it is cleared.
  void keep_measured(std::span<const Handle> rows);
  /// The next `count` of the rows that were kept at `position`. Each piece of a batch takes its own, or else all.
  std::span<const Handle> take_measured(std::size_t position, std::size_t count);

 private:
  struct Measured {
    std::span<const Handle> rows;
    std::size_t next = 0;
  };

  BlockAllocator memory_;
  std::vector<Item> items_;
  std::vector<Measured> measured_;
  BlockAllocator::Mark kept_memory_;
  std::size_t kept_items_ = 0;
  std::size_t limit_ = 0;
  std::size_t taken_ = 0;
};

/// A list of unknown length at the end of an arena. Nothing else may be allocated there until it is finished.
template <typename T>
class GrowingList {
 public:
  GrowingList(Arena& arena, std::size_t expected) : arena_(arena), room_(arena.allocate<T>(expected)) {}

  void append(std::span<const T> elements) {
    if (elements.size() > room_.size() - size_) grow(elements.size());
    std::copy(elements.begin(), elements.end(), room_.data() + size_);
    size_ += elements.size();
  }
  void push_back(const T& element) {
    if (size_ == room_.size()) grow(1);
    room_[size_++] = element;
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  std::span<const T> finish() { return arena_.shrink(room_, size_); }

 private:
  void grow(std::size_t more) {
    const std::span<T> larger = arena_.allocate<T>(2 * size_ + more);
    std::copy_n(room_.data(), size_, larger.data());
    room_ = larger;
  }

  Arena& arena_;
  std::span<T> room_;
  std::size_t size_ = 0;
};

}  // namespace weightmap::executor
