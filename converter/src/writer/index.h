// Building the header and the index of a container.
#pragma once

#include "converter/src/writer/writer.h"

namespace weightmap::converter {

struct Placement {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t hash = 0;
  std::uint64_t source_hash = 0;
  bool finite = false;
};

/// All that precedes the data. `placements` has an entry for each tensor, then each derived tensor, then each
/// attachment. The result's size depends only on `contents`, so room can be left for it before any hash is known.
std::vector<std::byte> build_header_and_index(const ContainerContents& contents,
                                              const std::vector<Placement>& placements, std::uint64_t file_size,
                                              const std::string& label);

}  // namespace weightmap::converter
