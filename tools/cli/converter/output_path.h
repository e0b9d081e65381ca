// Where `convert` puts a container.
#pragma once

#include <filesystem>
#include <string>

namespace weightmap::cli {

/// "NAME.wmap", where NAME is the source's name without the ending of its format. A file whose name only tells its
/// part in a model, such as "saved_model.pb", is named after its folder, and a SavedModel's version, NAME/1, after
/// NAME.
std::string container_name(const std::filesystem::path& source);

}  // namespace weightmap::cli
