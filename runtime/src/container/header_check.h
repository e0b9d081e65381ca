#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "schema/header.h"

namespace weightmap {

/// The header of a file of `file_size` bytes that begins with `start` (`kDownloadProbeSize` bytes, or all of a shorter
/// file). Throws unless it is sound, of a known version, and places the index within the file.
schema::Header check_header(std::span<const std::byte> start, std::uint64_t file_size, std::string_view path);

}  // namespace weightmap
