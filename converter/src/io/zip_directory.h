// The directory of a zip archive. Read here, since the minizip of Debian 12 misreads zip64 sizes
// and offsets, which Python writes from 2 GiB on.
#pragma once

#include <weightmap/error.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/io/input_file.h"

namespace weightmap::converter {

/// In a 32-bit field: the value is in the extra block numbered `kZip64Block`.
inline constexpr std::uint64_t kInZip64Field = 0xFFFFFFFF;
inline constexpr std::uint64_t kZip64Block = 1;

struct ZipMember {
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t compressed_size = 0;
  std::uint64_t data_offset = 0;  ///< Of the member's bytes in the archive. A stored member can be read there.
  std::uint32_t crc = 0;
  bool stored = false;  ///< Otherwise deflated.
};

/// In the archive's order, without folders. Each member's bytes lie within the file and overlap no other's.
std::vector<ZipMember> read_zip_directory(const InputFile& file);

[[noreturn]] void fail_in(ErrorCode code, const InputFile& file, const ZipMember& member, std::string_view problem);

}  // namespace weightmap::converter
