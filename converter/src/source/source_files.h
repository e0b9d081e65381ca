// Finding and checking the files of a source.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/io/input_file.h"
#include "converter/src/source/source.h"

namespace weightmap::converter {

/// `folder / relative`, for a path that the file `named_by` supplied. Refuses one that is empty, absolute, or has
/// "..", a backslash or a NUL. Symbolic links are left to be followed, as a Hugging Face cache needs.
std::filesystem::path resolve_inside(const std::filesystem::path& folder, std::string_view relative,
                                     const std::filesystem::path& named_by);

/// A path that a file records is often absolute, and from another machine. These are its last part, its last two, and
/// so on, as far as they stay inside a folder.
std::vector<std::filesystem::path> tails_of_recorded_path(std::string recorded);

/// Whether a file's first bytes open a JSON object or string, in any of Unicode's encodings.
bool starts_like_json(std::string_view head);

}  // namespace weightmap::converter
