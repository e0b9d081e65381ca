// A zip member as an HDF5 image.
#pragma once

#include <functional>

#include "converter/src/io/zip_reader.h"
#include "converter/src/readers/hdf5/image.h"

namespace weightmap::converter {

struct MemberImage {
  hdf5::Image image;
  /// Throws if the member fails its CRC. Reads only what no tensor's stream has read.
  std::function<void()> check_crc;
};

/// A stored member is read in place. A deflated one is unpacked into a temporary file that has no name.
MemberImage open_member_image(const ZipReader& archive, const ZipMember& member,
                              const std::function<void()>& keep_alive);

}  // namespace weightmap::converter
