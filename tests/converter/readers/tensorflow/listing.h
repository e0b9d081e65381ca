// Sources in a form that tests can compare.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "converter/src/source/source.h"
#include "tests/support/files.h"

namespace weightmap::test {

/// By key: dtype, shape and bytes, as a line of an `.expected` file has them.
using Listing = std::map<std::string, std::string>;

/// A path under tests/fixtures/tensorflow.
std::filesystem::path saved(const std::string& relative);

/// A copy of a fixture's folder, to be damaged.
std::filesystem::path copy_of(const std::string& relative, const ScratchFolder& scratch);

/// What TensorFlow read from a fixture.
Listing expected(const std::string& name);

std::string content_of(const converter::SourceTensor& tensor);

/// Reads every tensor.
Listing listing_of(const converter::Source& source);
Listing listing_of(const std::filesystem::path& path);

}  // namespace weightmap::test
