// What a source may ask of the converter. See docs/reliability.md.
#pragma once

#include <cstdint>
#include <string_view>

#include "converter/src/io/expansion.h"
#include "converter/src/source/source.h"

namespace weightmap::converter {

// Keras spends two groups on each nested model.
inline constexpr std::size_t kMaxGroupDepth = 256;
// A chunk is decompressed whole, in memory.
inline constexpr std::uint64_t kMaxChunkSize = std::uint64_t{1} << 30;

/// The tensor's size in bytes. Throws if its shape is impossible; `label` names its file.
std::uint64_t checked_size(const SourceTensor& tensor, std::string_view label);

/// Throws if the source as a whole is past a limit.
void check_limits(const Source& source);

}  // namespace weightmap::converter
