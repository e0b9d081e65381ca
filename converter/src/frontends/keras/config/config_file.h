// Architecture files, as people save them.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

/// The config in the bytes of a `to_json()` file or a `config.json`, or nothing if they are not JSON at all.
/// Throws if they are JSON, but broken or no Keras model.
std::optional<KerasConfig> config_from_json(std::string_view bytes, const std::filesystem::path& path);

}  // namespace weightmap::converter::keras
