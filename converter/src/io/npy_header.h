// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include <weightmap/dtype.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap::converter {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  std::string description;     ///< NumPy's, such as "<f4".
  std::optional<DType> dtype;  ///< Empty for strings, objects, dates and records.
  std::size_t cell_size = 0;   ///< The bytes of a number or a string. 0 for the rest, whose data is then unchecked.
  bool code_points = false;    ///< Whether strings are of these, and not of bytes.
  bool big_endian = false;
  bool fortran_order = false;  ///< Set only where it changes the order of the elements.
  std::vector<std::int64_t> shape;
  std::uint64_t data_offset = 0;
  std::uint64_t data_size = 0;  ///< Known to fit the file.
};

/// Reads the header of a .npy of `file_size` bytes through `read`, which fills its argument with the next bytes.
/// Messages start with `where`, which must be printable.
NpyHeader read_npy_header(const std::function<void(std::span<std::byte>)>& read, std::uint64_t file_size,
                          std::string_view where);

/// All that precedes the data of a little-endian, row-major array.
std::string make_npy_header(DType dtype, std::span<const std::int64_t> shape);
std::string make_npy_header(std::string_view description, std::span<const std::int64_t> shape);

/// Turns whole big-endian elements into little-endian ones.
void swap_byte_order(DType dtype, std::span<std::byte> elements);

/// The row-major form of a column-major array.
std::vector<std::byte> from_fortran_order(
    std::span<const std::byte> bytes, std::span<const std::int64_t> shape, std::size_t element_size,
    const std::function<void()>& keep_alive = [] {});

}  // namespace weightmap::converter
