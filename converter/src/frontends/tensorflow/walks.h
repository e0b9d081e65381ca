// Following a graph's edges without evaluating it.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"

namespace weightmap::converter::lowering::tf {

/// The nodes that `edges` lead to and all that those depend on, each after its inputs unless they form a cycle.
/// An edge for which `is_cut` holds is not followed.
std::vector<const GraphNode*> ancestors(const Function& function, const std::vector<Edge>& edges,
                                        const std::function<bool(const Edge&)>& is_cut = {});

/// Where a value comes from, before it is passed on unchanged or read from its variable.
Edge skip_identities(const Function& function, Edge edge);

/// The elements of the short integer constant that an edge leads to, if it does.
std::optional<Integers> constant_integers(const Function& function, const Edge& edge);

struct Reader {
  const GraphNode* node = nullptr;
  std::size_t input = 0;  ///< The position of the edge among the node's.
  Edge edge;
};

/// By node: those that read it or wait for it.
using Readers = std::unordered_map<const GraphNode*, std::vector<Reader>>;

Readers readers_in(const Function& function);

}  // namespace weightmap::converter::lowering::tf
