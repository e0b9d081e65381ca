// The nodes and functions of a GraphDef. Everything here points into its bytes, and throws `ParseError`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converter/src/readers/tensorflow/attribute.h"

namespace weightmap::converter::tensorflow {

/// What an input refers to: "node", "node:1" or "^node" and, in a function, "node:result:1" or an argument's name.
struct Edge {
  std::string_view node;
  std::string_view result;  ///< Only in a function, where `index` counts within this result of the operation.
  std::size_t index = 0;
  bool control = false;
};

Edge parse_edge(std::string_view reference);

/// The node in a reference such as "^node" or "node:1".
std::string_view node_of(std::string_view reference);

struct GraphNode {
  std::string_view function;  ///< Empty in the main graph.
  std::string_view name;
  std::string_view op;
  std::string_view message;

  [[nodiscard]] bool is_constant() const { return op == "Const" || op == "HostConst"; }
  [[nodiscard]] bool is_variable() const { return op == "Variable" || op == "VariableV2" || op == "VarHandleOp"; }
  /// The name, after its function's if it is in one.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::optional<Attribute> attribute(std::string_view key) const;
  [[nodiscard]] std::vector<Attribute> attributes() const;
  /// What it reads, and then what it only waits for.
  [[nodiscard]] std::vector<Edge> edges() const;
  /// What it reads.
  [[nodiscard]] std::vector<Edge> inputs() const;
  /// Of a constant.
  [[nodiscard]] TensorProto value() const;
};

/// A function, or the main graph, which has only nodes.
struct Function {
  std::string_view name;
  std::vector<GraphNode> nodes;
  std::vector<std::string_view> arguments;
  std::vector<Edge> results;
  /// The nodes that run for their effects, whether or not a result depends on them.
  std::vector<Edge> control_results;
  std::string_view message;
  std::unordered_map<std::string_view, std::size_t> positions;  ///< In `nodes`, by name.

  /// Null if there is no such node.
  [[nodiscard]] const GraphNode* find(std::string_view node) const;
  [[nodiscard]] std::optional<Attribute> attribute(std::string_view key) const;
};

/// Parses each function when it is first asked for: a signature reaches few of those that a SavedModel holds.
/// References to functions and nodes stay valid as long as the graph.
class GraphDef {
 public:
  explicit GraphDef(std::string_view message);
  GraphDef(const GraphDef&) = delete;
  GraphDef& operator=(const GraphDef&) = delete;

  [[nodiscard]] const Function& main() const { return main_; }
  /// Null if the library has no such function.
  [[nodiscard]] const Function* function(std::string_view name) const;
  /// The version of the GraphDef format that wrote it; 0 where freezing has lost that.
  [[nodiscard]] std::int64_t producer() const { return producer_; }

 private:
  Function main_;
  std::int64_t producer_ = 0;
  std::unordered_map<std::string_view, std::string_view> library_;
  mutable std::map<std::string_view, Function> parsed_;
};

/// The main graph's nodes, then those of its functions.
std::vector<GraphNode> list_nodes(std::string_view graph_def);

}  // namespace weightmap::converter::tensorflow
