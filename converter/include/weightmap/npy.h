// NumPy's .npy and .npz files, for the inputs and outputs of a prediction. Link weightmap::converter.
#pragma once

#include <weightmap/array.h>

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weightmap {

struct NamedArray {
  std::string name;
  ArrayView view;
  std::shared_ptr<const void> owner{};  ///< Keeps the view's memory alive.
};

/// The one unnamed array of a .npy file or the arrays of a .npz file, told apart by content, each made row-major
/// and little-endian. A large .npy is mapped, so it must not change while its array lives.
/// NumPy's `S` and `U` arrays give `DType::string`, the second as UTF-8.
[[nodiscard]] std::vector<NamedArray> read_arrays(const std::filesystem::path& path);

/// Each replaces `path` whole or not at all. Strings are written as `U`, with each byte that is not UTF-8 as Python's
/// "surrogateescape" gives it. One that ends with a NUL is refused, since NumPy would drop that.
void write_npy(const std::filesystem::path& path, const ArrayView& array);
void write_npz(const std::filesystem::path& path, std::span<const NamedArray> arrays);

}  // namespace weightmap
