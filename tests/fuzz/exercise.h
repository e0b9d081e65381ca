// What the targets do with whatever gets past a parser.
#pragma once

#include <weightmap/model.h>

#include <filesystem>

#include "converter/src/writer/writer.h"
#include "tests/support/container_builder.h"

namespace weightmap::fuzz {

/// Streams every tensor and attachment. Throws `Error` once they pass a few megabytes.
test::ContainerBuilder in_memory(const converter::ContainerContents& contents);

/// Runs the graph on made-up inputs: whole, in pieces and as a stream.
void predict(const Model& model);

/// Converts as `weightmap convert` does, but into memory.
void convert_in_memory(const std::filesystem::path& source);

}  // namespace weightmap::fuzz
