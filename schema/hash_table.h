// The layout of the hash table that a Lookup probes. It lies in two int tensors.
//
// `entries` holds each key and then its value. A long takes two words. A string takes a word for its size in bytes, and
// then those bytes, padded to whole words.
// `slots` is searched from a key's `home_slot` on, wrapping around, up to the first empty one.
// A key's hash is XXH3-64 of a string's bytes, or of a long's eight.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weightmap::schema {

struct TableSlot {
  std::uint32_t tag = 0;    ///< `tag_of` the key's hash.
  std::uint32_t entry = 0;  ///< 1 + the position of the key's first word in `entries`, or 0 in an empty slot.
};

/// No key lies this many slots past its home. In a half-empty table, chance does that to fewer than one key in 10^20.
inline constexpr std::size_t kMaxProbes = 256;

constexpr std::uint32_t tag_of(std::uint64_t hash) { return static_cast<std::uint32_t>(hash); }

/// `slot_count` is below 2^32.
constexpr std::size_t home_slot(std::uint64_t hash, std::size_t slot_count) { return (hash >> 32) * slot_count >> 32; }

}  // namespace weightmap::schema
