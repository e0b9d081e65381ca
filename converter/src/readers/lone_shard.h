// A file that is named like one shard of a model. It stands for the whole model if an index beside it lists it.
#pragma once

#include "converter/src/source/format.h"

namespace weightmap::converter {

extern const Format kLoneShardFormat;

/// Where the index would be, if `path` is named like a shard.
std::optional<std::filesystem::path> index_of_shard(const std::filesystem::path& path);

}  // namespace weightmap::converter
