#pragma once

#include <weightmap/dtype.h>
#include <weightmap/lifetime.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

namespace weightmap {

/// A row-major array in someone else's memory, which must outlive the view. The shape is copied.
/// An array of strings holds `std::string_view`s, whose text must outlive it too.
class WEIGHTMAP_VIEW ArrayView {
 public:
  /// Throws unless `bytes` is aligned for `dtype` and holds exactly `shape`, of at most 8 axes.
  ArrayView(DType dtype, std::span<const std::int64_t> shape, std::span<const std::byte> bytes);

  template <std::ranges::contiguous_range Values>
  ArrayView(const Values& elements, std::span<const std::int64_t> shape)
      : ArrayView(dtype_of<std::ranges::range_value_t<Values>>(), shape, std::as_bytes(std::span(elements))) {}

  template <std::ranges::contiguous_range Values>
  ArrayView(const Values& elements, std::initializer_list<std::int64_t> shape)
      : ArrayView(elements, std::span(shape.begin(), shape.size())) {}

  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  /// Valid as long as this object.
  [[nodiscard]] std::span<const std::int64_t> shape() const noexcept WEIGHTMAP_LIFETIMEBOUND {
    return {shape_.data(), rank_};
  }
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }

  /// Throws unless the elements are of type `T`.
  template <typename T>
  [[nodiscard]] std::span<const T> values() const {
    expect(dtype_of<T>());
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  void expect(DType wanted) const;

  std::span<const std::byte> bytes_;
  std::array<std::int64_t, 8> shape_{};
  std::size_t rank_ = 0;
  DType dtype_;
};

/// An array for the input of that name or alias. The name, too, must outlive it.
struct NamedInput {
  std::string_view name;
  ArrayView array;
};

/// Views of `strings`, such as a vector of `std::string`, to make an `ArrayView` of. No text is copied.
template <std::ranges::forward_range Strings>
[[nodiscard]] std::vector<std::string_view> string_views(const Strings& strings) {
  return std::vector<std::string_view>(std::ranges::begin(strings), std::ranges::end(strings));
}

}  // namespace weightmap
