#pragma once

#include <weightmap/dtype.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace weightmap::converter {

/// Writes a .npz with stored members, as `numpy.savez` does. The same arrays give the same bytes.
class NpzWriter {
 public:
  explicit NpzWriter(const std::filesystem::path& path);
  ~NpzWriter();

  /// Starts the next array, whose `size` bytes must then come through `write`.
  void begin_array(std::string_view name, DType dtype, std::span<const std::int64_t> shape, std::uint64_t size);
  void write(std::span<const std::byte> bytes);
  /// Until then the path is untouched.
  void commit();

 private:
  struct Archive;
  std::unique_ptr<Archive> archive_;
};

}  // namespace weightmap::converter
