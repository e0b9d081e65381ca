#pragma once

#include <set>
#include <string>

#include "converter/src/source/format.h"

namespace weightmap::converter {

extern const Format kSafetensorsFormat;

Source read_safetensors(const InputFile& file);

/// Adds the tensors of one shard, and returns their keys, those of skipped ones included.
std::set<std::string> add_safetensors(Source& source, const InputFile& file);

}  // namespace weightmap::converter
