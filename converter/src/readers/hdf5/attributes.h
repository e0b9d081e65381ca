// Reading HDF5 attributes as text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "converter/src/readers/hdf5/file.h"

namespace weightmap::converter::hdf5 {

/// The strings of an attribute, of fixed or variable length, scalar or not. An empty attribute of any type is an
/// empty list. Nothing, if it is absent or holds something else.
std::optional<std::vector<std::string>> read_strings(const File& file, hid_t object, const std::string& path,
                                                     const std::string& name);

/// As `read_strings`, but also where Keras split a long list into `name0`, `name1` and so on.
std::optional<std::vector<std::string>> read_split_strings(const File& file, hid_t object, const std::string& path,
                                                           const std::string& name);

}  // namespace weightmap::converter::hdf5
