// The `output_mode` that the layers for categories share: ids, or a vector with an element for each category.
#pragma once

#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering {

enum class OutputMode { ids, one_hot, multi_hot, count, tf_idf };

/// Reads `sparse` too.
OutputMode read_output_mode(LayerCall& call, OutputMode otherwise);

/// Floats, on a last axis of `depth`. An id outside that counts for nothing. `tf_idf` gives the counts.
Value encode_ids(LayerCall& call, Value ids, OutputMode mode, std::int64_t depth, std::optional<Value> weights = {});

/// The layer's result in any mode but `tf_idf`, and in the dtype that the layer states.
Value in_output_mode(LayerCall& call, const Value& ids, OutputMode mode, std::int64_t depth);

/// The first of the layer's tensors that is of floats and has so many axes. Their names vary too much to be of use.
std::optional<std::size_t> find_adapted_floats(LayerCall& call, std::size_t rank);

}  // namespace weightmap::converter::lowering
