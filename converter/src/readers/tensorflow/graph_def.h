// The nodes of a GraphDef, and their constants as tensors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/readers/tensorflow/tensor_proto.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::tensorflow {

/// Points into the GraphDef's bytes.
struct GraphNode {
  std::string_view function;  ///< Empty in the main graph.
  std::string_view name;
  std::string_view op;
  std::string_view message;

  [[nodiscard]] bool is_constant() const { return op == "Const" || op == "HostConst"; }
  [[nodiscard]] bool is_variable() const { return op == "Variable" || op == "VariableV2" || op == "VarHandleOp"; }
  /// The name, after its function's if it is in one.
  [[nodiscard]] std::string key() const;
  /// An AttrValue; empty if absent.
  [[nodiscard]] std::string_view attribute(std::string_view key) const;
  /// The names of the nodes that it reads or waits for.
  [[nodiscard]] std::vector<std::string_view> inputs() const;
  /// Of a constant.
  [[nodiscard]] TensorProto value() const;
};

/// The main graph's nodes, then those of its functions.
std::vector<GraphNode> parse_graph(std::string_view message);

/// The node in a reference such as "^node" or "node:1".
std::string_view node_of(std::string_view reference);

/// Adds the values of Const nodes to a source.
class ConstantAdder {
 public:
  /// The nodes lie in `blob`.
  ConstantAdder(Source& source, Blob blob) : source_(source), blob_(std::move(blob)) {}

  void add(const GraphNode& node, Role role);

 private:
  Source& source_;
  Blob blob_;
  std::uint64_t filled_bytes_ = 0;
};

}  // namespace weightmap::converter::tensorflow
