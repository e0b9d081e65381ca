// Looking into a tar archive, which is no source but can pass for one: its first header has the size of an HDF5 user
// block.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/src/source/format.h"

namespace weightmap::converter {

struct TarMember {
  std::string name;  ///< At most its first 100 bytes.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// By the checksum of its first header, since the oldest form has no magic.
bool is_tar(const Probe& probe);

/// The regular files, without the `._` files that macOS adds. Throws if the archive is damaged or cut off.
std::vector<TarMember> tar_members(const Probe& probe);

}  // namespace weightmap::converter
