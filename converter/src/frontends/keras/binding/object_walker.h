// Finding one's way among the objects that Keras saves in a TF2 checkpoint.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/src/source/source.h"

namespace weightmap::converter::keras {

using NodeId = std::size_t;

/// Many layers can lead to the same large part of a graph, so all searches share a budget in line with its size.
class ObjectWalker {
 public:
  ObjectWalker(const Source& source, const ObjectGraph& graph);

  [[nodiscard]] const ObjectGraph::Node& operator[](NodeId node) const { return graph_.nodes[node]; }
  /// Of a node that `weights_below` gave.
  [[nodiscard]] std::size_t tensor_of(NodeId variable) const { return graph_.nodes[variable].tensor.value_or(0); }

  std::optional<NodeId> child(std::optional<NodeId> parent, std::string_view name);
  /// The children named `prefix` and a number, by that number.
  std::map<std::size_t, NodeId> numbered(std::optional<NodeId> parent, std::string_view prefix);
  /// One of the lists that a SavedModel keeps of each layer, such as "trainable_variables".
  std::optional<NodeId> keras_list(NodeId layer, std::string_view name);
  /// The variables that are weights, each once, in the order of Keras's own list or else as they were created.
  std::vector<NodeId> weights_below(NodeId top);
  /// The outermost Sequential and Functional models.
  std::vector<NodeId> models();

 private:
  const std::vector<ObjectGraph::Child>& children(NodeId node);

  const Source& source_;
  const ObjectGraph& graph_;
  std::size_t budget_ = 0;
};

}  // namespace weightmap::converter::keras
