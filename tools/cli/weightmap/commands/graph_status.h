#pragma once

#include <weightmap/graph.h>

#include <optional>
#include <string>

namespace weightmap::cli {

struct GraphStatus {
  std::optional<GraphInfo> graph;
  std::string reason;  ///< Why this release cannot predict with the container, if it cannot.
};

/// Throws only for a damaged graph: one from a later release leaves the tensors usable.
inline GraphStatus graph_status(const Model& model) {
  if (!model.has_graph()) return {.reason = std::string(model.no_graph_reason())};
  try {
    return {.graph = describe_graph(model)};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return {.reason = error.what()};
  }
}

}  // namespace weightmap::cli
