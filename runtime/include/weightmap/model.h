#pragma once

#include <weightmap/error.h>
#include <weightmap/lifetime.h>
#include <weightmap/paging.h>
#include <weightmap/tensor.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap {

/// The library's release, such as "1.0.0".
[[nodiscard]] std::string_view version() noexcept;

struct OpenOptions {
  Paging paging = Paging::lazy;
};

struct MetadataEntry {
  std::string_view key;
  std::string_view value;
};

/// A file kept from the source, such as the Keras config. Reading `bytes` may touch the disk.
struct Attachment {
  std::string_view name;
  std::span<const std::byte> bytes;
};

/// An open container: immutable, cheap to copy, safe to share between threads, and holding no file descriptor.
/// Every view that it gives is valid while any copy lives.
///
/// Replace a file that is open by renaming another over it. Writing into it changes the weights, and
/// shortening it raises SIGBUS at the next touch; only `Paging::read` is immune to both.
class Model {
 public:
  /// Checks the header, the index and every range; checks no weight.
  [[nodiscard]] static Model open(const std::filesystem::path& path, const OpenOptions& options = {});

  /// A container that is already in memory, at a multiple of 8 bytes (64 is fastest). Nothing is copied: `bytes`
  /// must stay unchanged while any copy of the model lives, for which the model holds on to `owner`.
  [[nodiscard]] static Model from_buffer(std::span<const std::byte> bytes, std::shared_ptr<const void> owner = {});

  /// In the source's order, which for Keras is that of `get_weights()`.
  [[nodiscard, gnu::always_inline]] TensorList tensors() const noexcept WEIGHTMAP_LIFETIMEBOUND {
    const std::size_t count = tensor_count();
    return {detail::bound_to(this, container_.get()), count};
  }
  /// Throws `ErrorCode::not_found` if there is none of that name.
  [[nodiscard]] Tensor tensor(std::string_view name) const WEIGHTMAP_LIFETIMEBOUND;
  [[nodiscard]] std::optional<Tensor> find(std::string_view name) const noexcept WEIGHTMAP_LIFETIMEBOUND;

  [[nodiscard]] std::vector<MetadataEntry> metadata() const WEIGHTMAP_LIFETIMEBOUND;
  [[nodiscard]] std::optional<std::string_view> metadata(std::string_view key) const noexcept WEIGHTMAP_LIFETIMEBOUND;
  [[nodiscard]] std::vector<Attachment> attachments() const WEIGHTMAP_LIFETIMEBOUND;

  [[nodiscard]] bool has_graph() const noexcept;
  /// Why the model cannot predict; empty if it has a graph.
  [[nodiscard]] std::string_view no_graph_reason() const noexcept WEIGHTMAP_LIFETIMEBOUND;

  /// As given to `open`, or "<buffer>".
  [[nodiscard]] const std::string& path() const noexcept WEIGHTMAP_LIFETIMEBOUND;
  /// The whole container. Reading it may touch the disk.
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept WEIGHTMAP_LIFETIMEBOUND;
  [[nodiscard]] std::uint32_t format_version() const noexcept;
  /// Identifies the content: the hash of the index, which holds every other hash.
  [[nodiscard]] std::uint64_t content_hash() const noexcept;

  /// Reads every byte, padding included. Throws `ErrorCode::damaged`, naming what differs from its checksum.
  void verify() const;

  /// Returns when all is resident and mapped. A failed read or a shrunken file is an `Error`, not a signal.
  void prefetch() const;
  /// Asks the system to drop the file's pages, for every process; views stay valid. Best effort: pages stay
  /// if another mapping uses them, and under `Paging::lock`, under `Paging::read` and for a buffer.
  void evict() const noexcept;
  /// How much is in memory. Empty if the kernel won't tell, as for a user who neither owns nor may write the file.
  [[nodiscard]] std::optional<std::uint64_t> resident_bytes() const;

 private:
  friend class Container;
  explicit Model(std::shared_ptr<const Container> container) noexcept : container_(std::move(container)) {}
  [[nodiscard]] std::size_t tensor_count() const noexcept;

  std::shared_ptr<const Container> container_;
};

}  // namespace weightmap
