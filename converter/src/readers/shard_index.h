// A JSON file whose `weight_map` names the files that hold a model's weights: Keras's `.weights.json`, or
// `model.safetensors.index.json`.
#pragma once

#include "converter/src/source/format.h"

namespace weightmap::converter {

extern const Format kShardIndexFormat;
/// A folder with one such index, or with one safetensors file, as a Hugging Face snapshot is.
extern const Format kShardFolderFormat;

Source read_shard_index(const InputFile& index, const Probe& probe);

}  // namespace weightmap::converter
