// What a container may hold. Writers and readers refuse anything past these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weightmap::schema {

inline constexpr std::uint64_t kMaxIndexSize = std::uint64_t{1} << 30;  // Half of what a FlatBuffer can address.
inline constexpr std::size_t kMaxTensors = 4'000'000;
inline constexpr std::size_t kMaxRank = 32;  // As in HDF5.
inline constexpr std::size_t kMaxNameLength = 16'384;
inline constexpr std::size_t kMaxGraphValues = 4'000'000;
inline constexpr std::size_t kMaxGraphRank = 8;  // TimeDistributed around a 3-D group normalisation needs 7.
/// Of the bytes in a separator or a literal to replace, the bounds of a class of characters, and the widths of n-grams.
inline constexpr std::size_t kMaxPatternSize = 1024;
/// Of the operations that pad to the longest row of a batch.
inline constexpr std::size_t kMaxMeasuredLengths = 64;

}  // namespace weightmap::schema
