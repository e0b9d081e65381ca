// What the targets do with whatever gets past a parser.
#pragma once

#include <weightmap/convert.h>
#include <weightmap/model.h>

#include <filesystem>

#include "converter/src/graph/lowered.h"
#include "converter/src/writer/writer.h"
#include "tests/support/container_builder.h"

namespace weightmap::fuzz {

/// Streams every tensor and attachment. Throws `Error` once they pass a few megabytes.
test::ContainerBuilder in_memory(const converter::ContainerContents& contents);

/// Runs the graph on made-up inputs: whole, in pieces and as a stream.
void predict(const Model& model);

/// The same for a graph that the converter made, which the runtime must accept.
void predict_with_lowered(const Model& model);
/// Does nothing if there is no graph.
void predict_with_lowered(const std::vector<converter::SourceTensor>& tensors, converter::lowering::Lowered lowered);

/// Converts as `weightmap convert` does, but into memory, and predicts if there is a graph.
void convert_in_memory(const std::filesystem::path& source, ConvertOptions options = {});

}  // namespace weightmap::fuzz
