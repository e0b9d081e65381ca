// What a `Model` points to: a container's bytes and its checked index.
#pragma once

#include <weightmap/model.h>

#include <cstddef>
#include <memory>
#include <span>

#include "runtime/src/container/index.h"
#include "runtime/src/paging/storage.h"
#include "schema/header.h"

namespace weightmap {

class Container {
 public:
  Container(const sys::File& file, Paging paging);
  Container(std::span<const std::byte> bytes, std::shared_ptr<const void> owner);

  static const Container& of(const Model& model) noexcept { return *model.container_; }
  static Model model_of(std::shared_ptr<const Container> container) noexcept { return Model(std::move(container)); }

  /// Empty if there is no graph; otherwise at a multiple of 8 bytes, and covered by the index's checksum.
  [[nodiscard]] std::span<const std::byte> graph_bytes() const noexcept { return index_.graph(); }
  /// The tensors and then the derived ones, as the graph counts them.
  [[nodiscard]] std::size_t entry_count() const noexcept { return index_.entry_count(); }
  /// `position` must be below `entry_count`.
  [[nodiscard]] Tensor entry(std::size_t position) const noexcept { return {this, position}; }

  [[nodiscard]] const schema::Header& header() const noexcept { return header_; }
  [[nodiscard]] const Index& index() const noexcept { return index_; }
  [[nodiscard]] const Storage& storage() const noexcept { return storage_; }

 private:
  schema::Header header_;
  Storage storage_;
  Index index_;
};

inline const Container& container_of(const Model& model) noexcept { return Container::of(model); }

}  // namespace weightmap
