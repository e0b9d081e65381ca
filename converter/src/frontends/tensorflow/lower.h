// Turns a TensorFlow graph into the framework-neutral graph of schema/graph.fbs.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "converter/src/frontends/tensorflow/graph_options.h"
#include "converter/src/frontends/tensorflow/program.h"
#include "converter/src/graph/lowered.h"

namespace weightmap::converter::lowering::tf {

struct LoweredGraph {
  Lowered lowered;
  std::string signature;  ///< The one that was lowered, if any.
  std::vector<std::string> notes;
  std::set<DType> other_floats;         ///< In which the source computes, where the graph uses float32.
  std::vector<std::string> wav_inputs;  ///< Those that stand for what DecodeWav gives.
  std::optional<double> sample_rate;    ///< That of the files, if the graph depends on it.
  /// Where there are reasons: options with which there would be none.
  std::optional<GraphOptions> working_options;
};

/// Throws `ErrorCode::invalid_argument`, without the file's name, for an option that names nothing in the graph.
LoweredGraph lower_graph(Program& program, const GraphOptions& options);

}  // namespace weightmap::converter::lowering::tf
