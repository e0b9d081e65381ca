// Which Keras wrote a config.
#pragma once

#include <string_view>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/io/json/json.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

/// Of a version such as "2.2.4-tf". Any other text gives multi-backend Keras 2, without a version.
Release release_of_version(std::string_view version);

/// By the version that `config` or its parsed form `model` states, or else by the keys that `model` uses.
Release identify_release(const KerasConfig& config, const json::Value& model);

}  // namespace weightmap::converter::keras
