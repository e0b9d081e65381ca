// The fixed first 64 bytes of a container, and the rules for placing data. See docs/format.md.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace weightmap::schema {

static_assert(std::endian::native == std::endian::little, "containers are read in place, little-endian");

// A transfer that strips the high bit, converts line ends or stops at Ctrl-Z changes these bytes.
inline constexpr std::array<std::uint8_t, 8> kMagic = {0x89, 'W', 'M', 'P', '\r', '\n', 0x1A, '\n'};
inline constexpr std::uint32_t kFormatVersion = 1;
inline constexpr std::uint64_t kKnownRequiredFeatures = 0;
/// A reader takes graphs of version 1 up to this.
inline constexpr std::uint32_t kNewestGraphVersion = 2;

// A cache line, and the widest vector load.
inline constexpr std::uint64_t kDataAlignment = 64;
// Large tensors start on a page of their own, on 4 KiB and 16 KiB hosts alike, so each can be paged alone.
inline constexpr std::uint64_t kLargeTensorSize = std::uint64_t{64} << 10;
inline constexpr std::uint64_t kLargeTensorAlignment = std::uint64_t{16} << 10;

struct Header {
  std::array<std::uint8_t, 8> magic;
  std::uint32_t format_version;
  std::uint32_t reserved;  // Written as zero, ignored on reading.
  std::uint64_t required_features;
  std::uint64_t file_size;
  std::uint64_t index_offset;
  std::uint64_t index_size;
  std::uint64_t index_hash;   // XXH3-64 of the index.
  std::uint64_t header_hash;  // XXH3-64 of the 56 bytes before it.
};
static_assert(sizeof(Header) == 64 && offsetof(Header, header_hash) == 56);

}  // namespace weightmap::schema
