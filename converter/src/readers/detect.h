// Recognising a source by its content.
#pragma once

#include "converter/src/source/source.h"

namespace weightmap::converter {

/// Reads `path` with the first format that matches, or says why it is not a model.
Source open_source(
    const std::filesystem::path& path, std::function<void()> keep_alive = [] {});

}  // namespace weightmap::converter
