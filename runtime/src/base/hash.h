// XXH3-64 with seed 0, the container's only checksum, at the speed of the widest instructions that the CPU has.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weightmap {

[[nodiscard]] std::uint64_t hash_bytes(std::span<const std::byte> bytes) noexcept;

/// The same hash, of bytes that arrive in pieces. A copy continues independently.
class Hasher {
 public:
  Hasher() noexcept;

  void update(std::span<const std::byte> bytes) noexcept;
  /// The hash of all pieces so far.
  [[nodiscard]] std::uint64_t digest() const noexcept;

  static constexpr std::size_t kStateSize = 640;

 private:
  alignas(64) std::array<std::byte, kStateSize> state_;
};

}  // namespace weightmap
