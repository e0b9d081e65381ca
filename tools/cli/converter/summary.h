// What `convert` and `inspect` say about a source, apart from its tensors.
#pragma once

#include <weightmap/convert.h>

#include "tools/cli/common/json_writer.h"

namespace weightmap::cli {

/// Such as "keras-h5, Keras 2.2.4".
std::string origin_text(const ConvertSummary& summary);

/// Indented lines on what is dropped, skipped and attached, and on the graph.
void print_remarks(const ConvertSummary& summary);

/// Adds the same, and the origin, to the open object.
void write_remarks(JsonWriter& json, const ConvertSummary& summary);

std::uint64_t total_size(const std::vector<TensorSummary>& tensors);

}  // namespace weightmap::cli
