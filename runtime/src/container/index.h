// The index of a container, read in place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "schema/header.h"
#include "schema/index_generated.h"
#include "schema/quantized.h"

namespace weightmap {

inline std::string_view view_of(const flatbuffers::String& text) { return {text.c_str(), text.size()}; }

/// An index whose checksum, structure and ranges have all been checked, so that no accessor needs to.
class Index {
 public:
  /// `file` is the whole container, and `header` its checked header.
  Index(std::span<const std::byte> file, const schema::Header& header, std::string_view path);

  [[nodiscard]] const schema::Index& root() const noexcept { return *root_; }
  [[nodiscard]] std::size_t tensor_count() const noexcept { return tensors_.size(); }
  [[nodiscard]] std::size_t entry_count() const noexcept { return tensors_.size() + derived_.size(); }

  /// Counts through the tensors and then the derived ones.
  [[nodiscard]] const schema::TensorEntry& entry(std::size_t position) const noexcept {
    return position < tensors_.size() ? tensors_[position] : derived_[position - tensors_.size()];
  }
  [[nodiscard]] std::string_view text(const schema::Text& range) const noexcept {
    return {names_.data() + range.start(), range.size()};
  }
  [[nodiscard]] std::span<const std::int64_t> shape(const schema::TensorEntry& tensor) const noexcept {
    return dimensions_.subspan(tensor.shape_start(), tensor.rank());
  }
  /// For a tensor of `qint8`.
  [[nodiscard]] schema::QuantizedLayout quantized_layout(const schema::TensorEntry& tensor) const noexcept {
    return schema::QuantizedLayout::of(tensor.layout(), shape(tensor), tensor.row_axes());
  }
  [[nodiscard]] std::span<const std::byte> graph() const noexcept { return graph_; }

  /// The position of the tensor of that name.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const noexcept;

 private:
  void check_entry(std::size_t position, std::uint64_t file_size, std::string_view path) const;
  void check_name_order(std::string_view path) const;

  const schema::Index* root_;
  std::span<const schema::TensorEntry> tensors_;
  std::span<const schema::TensorEntry> derived_;
  std::span<const std::uint32_t> by_name_;
  std::span<const char> names_;
  std::span<const std::int64_t> dimensions_;
  std::span<const std::byte> graph_;
};

}  // namespace weightmap
