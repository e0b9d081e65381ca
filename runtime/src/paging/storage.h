// A container's bytes, and control over which of them are in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/src/paging/byte_range.h"
#include "runtime/src/system/file.h"
#include "runtime/src/system/mapping.h"

namespace weightmap {

class BackgroundFetch;
struct FetchPlan;

/// The const members are safe to call from several threads. Ranges must lie within `whole`.
class Storage {
 public:
  enum class Kind { mapped, locked, copied, borrowed };

  /// `kind` is `mapped` or `copied`. The file must not be empty.
  Storage(const sys::File& file, Kind kind);
  Storage(std::span<const std::byte> bytes, std::shared_ptr<const void> owner, std::string_view name);
  ~Storage();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// As it was when opened.
  [[nodiscard]] const sys::FileStatus& file_status() const noexcept { return status_; }
  [[nodiscard]] ByteRange whole() const noexcept { return {0, bytes_.size()}; }
  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::span<const std::byte> bytes(ByteRange range) const noexcept {
    return bytes_.subspan(range.offset, range.size);
  }

  /// Brings in `range` as touching it would, but fails with an `Error`.
  void map(ByteRange range) const;
  /// The same as fast as the disk allows, which may bring in a window more.
  void prefetch(ByteRange range) const;
  void evict(ByteRange range) const noexcept;
  [[nodiscard]] std::optional<std::uint64_t> resident_bytes(ByteRange range) const;

  /// Prefetches everything and keeps it in memory.
  void lock();
  /// Starts to fetch all that `plan` does not skip, unless it is in memory.
  void fetch_ahead(const FetchPlan& plan, const sys::File& file);
  void stop_fetching() const noexcept;

 private:
  void copy(const sys::File& file);
  [[nodiscard]] sys::Pages pages_around(ByteRange range) const noexcept;
  [[nodiscard]] ByteRange units_within(ByteRange range, std::uint64_t unit) const noexcept;
  [[nodiscard]] bool seems_resident(ByteRange window) const noexcept;
  void check_not_shrunk() const;

  Kind kind_;
  std::string path_;
  std::string absolute_path_;
  sys::FileStatus status_;
  std::shared_ptr<const void> owner_;
  sys::Mapping mapping_;
  std::span<const std::byte> bytes_;
  std::unique_ptr<BackgroundFetch> background_;  // Last, so that it stops before the mapping goes.
};

}  // namespace weightmap
