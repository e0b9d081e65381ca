#include "converter/src/io/zip_crc.h"

#include <zlib.h>

#include <atomic>

namespace weightmap::converter {
namespace {

std::uint32_t zlib_crc(std::uint32_t crc, std::span<const std::byte> bytes) {
  return static_cast<std::uint32_t>(crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::atomic<ZipCrcFunction> chosen = zlib_crc;

}  // namespace

std::uint32_t zip_crc(std::uint32_t crc, std::span<const std::byte> bytes) {
  return bytes.empty() ? crc : chosen.load()(crc, bytes);  // zlib takes a null pointer as a request to start over.
}

void set_zip_crc(ZipCrcFunction function) noexcept { chosen = function; }

}  // namespace weightmap::converter
