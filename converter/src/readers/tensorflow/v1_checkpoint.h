// Checkpoints from before TensorFlow 0.12: tables whose values are the tensors themselves.
#pragma once

#include <filesystem>
#include <vector>

#include "converter/src/readers/tensorflow/blob.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::tensorflow {

struct V1Shard {
  std::filesystem::path path;  ///< For messages.
  Blob table;
};

/// Adds the tensors of all shards. The slices of one tensor may lie in several.
void add_v1_tensors(Source& source, const std::vector<V1Shard>& shards, const std::function<void()>& keep_alive);

}  // namespace weightmap::converter::tensorflow
