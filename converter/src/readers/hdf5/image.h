// Where the bytes of an HDF5 file are.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "converter/src/source/source_files.h"

namespace weightmap::converter::hdf5 {

inline constexpr std::string_view kSignature = "\x89HDF\r\n\x1A\n";

/// A whole file, or a stored member of a zip archive.
struct Image {
  InputFile file;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::string label;  ///< Printable, for messages.
  std::function<void()> keep_alive;
  /// If set, wraps the stream of each range of `file` that holds a tensor, so that it can be checksummed.
  std::function<ByteStream(std::uint64_t offset, ByteStream)> observe;
};

inline Image whole_file(const InputFile& file, std::function<void()> keep_alive) {
  return {.file = file, .size = file.size(), .label = file.label(), .keep_alive = std::move(keep_alive)};
}

}  // namespace weightmap::converter::hdf5
