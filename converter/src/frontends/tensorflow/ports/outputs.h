// The outputs of a graph that has no signature.
#pragma once

#include <string>
#include <vector>

#include "converter/src/frontends/tensorflow/program.h"

namespace weightmap::converter::lowering::tf {

/// The results that nothing reads, sorted by name. Refuses a graph in which those are the steps of training, or that
/// computes nothing.
std::vector<Edge> evident_outputs(const Program& program);

/// Those, or else what a graph for training computes last before it needs the labels, the likeliest first.
std::vector<std::string> likely_outputs(const Program& program);

/// Whether the node brings data into the graph from a file, a queue or a dataset.
bool is_pipeline_end(const GraphNode& node);

}  // namespace weightmap::converter::lowering::tf
