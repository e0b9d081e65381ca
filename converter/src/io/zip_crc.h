#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weightmap::converter {

/// Extends zip's CRC-32, which starts at 0, over `bytes`.
[[nodiscard]] std::uint32_t zip_crc(std::uint32_t crc, std::span<const std::byte> bytes);

}  // namespace weightmap::converter
