#pragma once

#include <weightmap/dtype.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string_view>

namespace weightmap {

class Container;

/// A handle to one tensor of a model, which is row-major unless it is of `qint8`. It, and every view that it gives, is
/// valid while any copy of the `Model` lives. Safe to share between threads.
class Tensor {
 public:
  [[nodiscard]] std::string_view name() const noexcept;
  /// Its place in `Model::tensors`.
  [[nodiscard]] std::size_t position() const noexcept { return position_; }
  /// The exact key in the file that was converted.
  [[nodiscard]] std::string_view source_name() const noexcept;
  [[nodiscard]] DType dtype() const noexcept;
  /// Differs from `dtype` if the conversion narrowed the tensor.
  [[nodiscard]] DType source_dtype() const noexcept;
  /// Empty for a scalar.
  [[nodiscard]] std::span<const std::int64_t> shape() const noexcept;

  /// Read-only, at a multiple of 64 bytes from the container's start. Reading them may touch the disk.
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept;

  /// `bytes` as elements. Throws unless they are of type `T`.
  template <typename T>
  [[nodiscard]] std::span<const T> values() const {
    expect(dtype_of<T>());
    const auto stored = bytes();
    return {reinterpret_cast<const T*>(stored.data()), stored.size() / sizeof(T)};
  }

  /// Copies the elements from position `first` on, in row-major order. Throws unless the tensor has that many, and is
  /// of a float type or `qint8`.
  void read_floats(std::span<float> target, std::uint64_t first = 0) const;

  /// XXH3-64 of the stored bytes and of the source's bytes, as the index records them.
  [[nodiscard]] std::uint64_t hash() const noexcept;
  [[nodiscard]] std::uint64_t source_hash() const noexcept;
  /// Reads the tensor. Throws `ErrorCode::damaged` unless it matches `hash`.
  void verify() const;

  /// As the functions of `Model`, for this tensor. Pages shared with a neighbour are not evicted.
  void prefetch() const;
  void evict() const noexcept;
  [[nodiscard]] std::optional<std::uint64_t> resident_bytes() const;

 private:
  friend class Container;
  friend class TensorList;
  Tensor(const Container* container, std::size_t position) noexcept : container_(container), position_(position) {}
  void expect(DType wanted) const;

  const Container* container_;
  std::size_t position_;
};

/// A model's tensors. Valid, as are its iterators, while any copy of the `Model` lives.
class TensorList {
 public:
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;
    using value_type = Tensor;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = Tensor;

    Iterator() = default;
    Tensor operator*() const noexcept { return {container_, position_}; }
    Iterator& operator++() noexcept {
      ++position_;
      return *this;
    }
    Iterator operator++(int) noexcept { return {container_, position_++}; }
    bool operator==(const Iterator&) const = default;

   private:
    friend class TensorList;
    Iterator(const Container* container, std::size_t position) noexcept : container_(container), position_(position) {}

    const Container* container_ = nullptr;
    std::size_t position_ = 0;
  };

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  /// `position` must be below `size`.
  [[nodiscard]] Tensor operator[](std::size_t position) const noexcept { return {container_, position}; }
  [[nodiscard]] Iterator begin() const noexcept { return {container_, 0}; }
  [[nodiscard]] Iterator end() const noexcept { return {container_, size_}; }

 private:
  friend class Model;
  TensorList(const Container* container, std::size_t size) noexcept : container_(container), size_(size) {}

  const Container* container_;
  std::size_t size_;
};

}  // namespace weightmap
