// What a `.keras` holds, whether zipped or not.
#pragma once

#include <string>
#include <string_view>

#include "converter/src/readers/hdf5/tree.h"

namespace weightmap::converter {

inline constexpr std::string_view kKerasConfigName = "config.json";
inline constexpr std::string_view kKerasMetadataName = "metadata.json";
inline constexpr std::string_view kKerasWeightsName = "model.weights.h5";

/// `metadata` is empty where that file is missing.
Source assemble_keras(hdf5::Tree weights, std::string_view config, std::string_view metadata, std::string_view label);

}  // namespace weightmap::converter
