#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weightmap::converter {

/// Extends zip's CRC-32, which starts at 0, over `bytes`.
[[nodiscard]] std::uint32_t zip_crc(std::uint32_t crc, std::span<const std::byte> bytes);

using ZipCrcFunction = std::uint32_t (*)(std::uint32_t, std::span<const std::byte>);

/// Replaces zlib's routine. A program that already pays for loading a faster library offers that one here.
void set_zip_crc(ZipCrcFunction function) noexcept;

}  // namespace weightmap::converter
