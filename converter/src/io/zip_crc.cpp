#include "converter/src/io/zip_crc.h"

#include <libdeflate.h>

namespace weightmap::converter {

std::uint32_t zip_crc(std::uint32_t crc, std::span<const std::byte> bytes) {
  // libdeflate takes a null pointer as a request to start over.
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

}  // namespace weightmap::converter
