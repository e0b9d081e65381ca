#include "converter/src/frontends/keras/binding/object_walker.h"

#include <charconv>
#include <unordered_set>

#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {

ObjectWalker::ObjectWalker(const Source& source, const ObjectGraph& graph) : source_(source), graph_(graph) {
  constexpr std::size_t kVisitsPerEdge = 1000;
  for (const auto& node : graph.nodes) budget_ += kVisitsPerEdge * (node.children.size() + 1);
}

const std::vector<ObjectGraph::Child>& ObjectWalker::children(NodeId node) {
  const auto& children = graph_.nodes[node].children;
  if (budget_ <= children.size()) fail(ErrorCode::limit_exceeded, "too many layers share the same objects");
  budget_ -= children.size() + 1;
  return children;
}

std::optional<NodeId> ObjectWalker::child(std::optional<NodeId> parent, std::string_view name) {
  if (!parent) return std::nullopt;
  for (const auto& child : children(*parent)) {
    if (child.name == name) return child.node;
  }
  return std::nullopt;
}

std::map<std::size_t, NodeId> ObjectWalker::numbered(std::optional<NodeId> parent, std::string_view prefix) {
  std::map<std::size_t, NodeId> found;
  if (!parent) return found;
  for (const auto& child : children(*parent)) {
    if (!child.name.starts_with(prefix)) continue;
    const char* last = child.name.data() + child.name.size();
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(child.name.data() + prefix.size(), last, number);
    if (error == std::errc() && end == last) found.emplace(number, child.node);
  }
  return found;
}

std::optional<NodeId> ObjectWalker::keras_list(NodeId layer, std::string_view name) {
  const auto own = child(layer, name);
  return own ? own : child(child(layer, "keras_api"), name);
}

std::vector<NodeId> ObjectWalker::weights_below(NodeId top) {
  std::vector<NodeId> weights;
  std::unordered_set<NodeId> seen;
  if (top != 0) seen.insert(0);  // A layer may hold the model that it is in.
  std::vector<NodeId> pending{top};
  if (const auto listed = keras_list(top, "variables")) pending.push_back(*listed);
  while (!pending.empty()) {
    const NodeId node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    const auto tensor = graph_.nodes[node].tensor;
    if (tensor && source_.tensors[*tensor].role == Role::weight) weights.push_back(node);
    // A layer's own variables come before its sublayers', and a model's after. An optimizer lists the weights
    // too, but only the trainable ones, so it comes last.
    const bool own_first = node != 0 && !child(node, "layer-0");
    const auto rank = [&](const ObjectGraph::Child& next) {
      if (next.name == "optimizer") return 2;
      return graph_.nodes[next.node].tensor.has_value() == own_first ? 0 : 1;
    };
    const auto& below = children(node);
    for (const int wanted : {2, 1, 0}) {
      for (auto next = below.rbegin(); next != below.rend(); ++next) {
        if (rank(*next) == wanted) pending.push_back(next->node);
      }
    }
  }
  return weights;
}

std::vector<NodeId> ObjectWalker::models() {
  std::vector<NodeId> found;
  std::unordered_set<NodeId> seen{0};
  for (std::vector<NodeId> pending{0}; !pending.empty();) {
    const NodeId node = pending.back();
    pending.pop_back();
    if (child(node, "layer-0") || child(node, "layer_with_weights-0") || child(node, "_operations") ||
        child(node, "_functional")) {
      found.push_back(node);
      continue;
    }
    for (const auto& next : children(node)) {
      if (seen.insert(next.node).second) pending.push_back(next.node);
    }
  }
  return found;
}

}  // namespace weightmap::converter::keras
