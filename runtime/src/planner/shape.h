#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <initializer_list>
#include <span>

#include "runtime/src/kernels/kernels.h"
#include "schema/limits.h"

namespace weightmap::executor {

using kernels::Index;
using kernels::Range;

/// A short list of numbers that needs no allocation. Callers keep within its capacity.
template <std::size_t kCapacity>
class SmallList {
 public:
  SmallList() = default;
  SmallList(std::initializer_list<Index> numbers) : SmallList(std::span(numbers.begin(), numbers.size())) {}
  explicit SmallList(std::span<const Index> numbers) {
    for (const Index number : numbers) push_back(number);
  }

  void push_back(Index number) {
    assert(static_cast<std::size_t>(rank_) < kCapacity);
    numbers_[rank_++] = number;
  }

  [[nodiscard]] int rank() const { return rank_; }
  Index& operator[](int axis) { return numbers_[axis]; }
  Index operator[](int axis) const { return numbers_[axis]; }
  Index& back() { return numbers_[rank_ - 1]; }
  [[nodiscard]] Index back() const { return numbers_[rank_ - 1]; }
  // libc++ 14 makes a span only of what has these two.
  [[nodiscard]] const Index* data() const { return numbers_.data(); }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(rank_); }
  [[nodiscard]] const Index* begin() const { return numbers_.data(); }
  [[nodiscard]] const Index* end() const { return numbers_.data() + rank_; }

  /// The product of the numbers from `first` up to `last`.
  [[nodiscard]] Index count(int first, int last) const {
    Index product = 1;
    for (int axis = first; axis < last; ++axis) product *= numbers_[axis];
    return product;
  }
  [[nodiscard]] Index count() const { return count(0, rank_); }
  [[nodiscard]] Index stride(int axis) const { return count(axis + 1, rank_); }

  bool operator==(const SmallList& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  std::array<Index, kCapacity> numbers_{};
  int rank_ = 0;
};

/// The lengths of a value's axes, all positive.
using Shape = SmallList<schema::kMaxGraphRank>;

/// One of the graph's lists, which the caller has checked to have at most an entry per axis.
inline Shape to_shape(std::span<const std::int32_t> list) {
  Shape shape;
  for (const std::int32_t number : list) shape.push_back(number);
  return shape;
}

}  // namespace weightmap::executor
