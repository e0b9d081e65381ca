#pragma once

#include <weightmap/dtype.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "converter/src/io/output_file.h"

namespace weightmap::converter {

/// Writes a .npz with stored members, as `numpy.savez` does. The same arrays give the same bytes.
/// Unless empty it is zip64, so that small files exercise the code that huge ones need.
class NpzWriter {
 public:
  explicit NpzWriter(const std::filesystem::path& path) : file_(path) {}

  /// Starts the next array, whose bytes must then come through `write`.
  void begin_array(std::string_view name, DType dtype, std::span<const std::int64_t> shape);
  /// The same for a member whose .npy header comes through `write` too.
  void begin_member(std::string_view name);
  void write(std::span<const std::byte> bytes);
  /// Until then the path is untouched.
  void commit();

 private:
  struct Member {
    std::string name;  ///< Empty before the first array.
    std::uint64_t header_offset = 0;
    std::uint64_t size = 0;
    std::uint32_t crc = 0;

    [[nodiscard]] std::string shared_fields(std::size_t extra_size) const;
    [[nodiscard]] std::string local_header() const;
    [[nodiscard]] std::string directory_entry() const;
  };
  void end_member();

  OutputFile file_;
  Member member_;
  std::string directory_;
  std::uint64_t member_count_ = 0;
};

}  // namespace weightmap::converter
