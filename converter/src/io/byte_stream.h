#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace weightmap::converter {

using ByteSink = std::function<void(std::span<const std::byte>)>;

/// Feeds little-endian, row-major bytes to the sink in order, in pieces of any length, within a few MiB of
/// memory. It may be called any number of times, keeps its files open, and throws on a failed checksum.
using ByteStream = std::function<void(const ByteSink&)>;

}  // namespace weightmap::converter
