// The `.index` file of a tensor bundle.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/readers/tensorflow/slices.h"

namespace weightmap::converter::tensorflow {

/// Bytes in one data shard.
struct StoredRange {
  std::uint64_t shard = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t crc32c = 0;
  std::vector<Extent> extents;
};

struct BundleEntry {
  std::string key;
  std::uint64_t data_type = 0;
  Shape shape;
  std::vector<StoredRange> ranges;  ///< One for each slice, or one for all. Their sizes fit their shapes.
};

struct BundleIndex {
  std::uint64_t shard_count = 0;
  bool big_endian = false;
  std::vector<BundleEntry> entries;  ///< Sorted by key.
};

BundleIndex parse_bundle_index(std::string_view table);

/// The `count` elements of a string tensor, from its stored bytes.
std::vector<std::string> parse_strings(std::string_view stored, std::uint64_t count, std::uint32_t crc32c,
                                       bool big_endian);

}  // namespace weightmap::converter::tensorflow
