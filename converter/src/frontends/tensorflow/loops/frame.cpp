#include "converter/src/frontends/tensorflow/loops/frame.h"

#include <algorithm>
#include <set>

#include "converter/src/frontends/tensorflow/evaluation/result_names.h"
#include "converter/src/frontends/tensorflow/walks.h"
#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering::tf {
namespace {

// Each of a frame's operations has a twin for references to variables, such as RefEnter.
bool has_role(const GraphNode* node, std::string_view role) {
  return node != nullptr && (node->op == role || (node->op.starts_with("Ref") && node->op.substr(3) == role));
}

// The first of a node's inputs that has this role, or null.
const GraphNode* input_with_role(const Function& function, const GraphNode& node, std::string_view role) {
  for (const Edge& edge : node.inputs()) {
    if (has_role(function.find(edge.node), role)) return function.find(edge.node);
  }
  return nullptr;
}

const GraphNode& required_input(const Function& function, const GraphNode& node, std::string_view role) {
  const GraphNode* input = input_with_role(function, node, role);
  if (input == nullptr) refuse("its loop is malformed: no ", role, " leads to ", quote(node.name));
  return *input;
}

std::string_view frame_name_of(const GraphNode& enter) { return Attributes(enter).text("frame_name"); }

class FrameFinder {
 public:
  FrameFinder(const Function& function, const GraphNode& exit) : function_(function), readers_(readers_in(function)) {
    const GraphNode& last_switch = required_input(function, exit, "Switch");
    frame_.condition = &required_input(function, last_switch, "LoopCond");
    name_ = frame_name_of(required_input(function, required_input(function, last_switch, "Merge"), "Enter"));
    std::vector<Edge> switches;
    for (const Reader& reader : readers_[frame_.condition]) {
      if (has_role(reader.node, "Switch") && reader.input == 1) switches.push_back({.node = reader.node->name});
    }
    const std::vector<const GraphNode*> nodes = nodes_before(switches);
    for (const GraphNode* node : nodes) {
      if (has_role(node, "Merge")) add_variable(*node);
    }
    add_constant_enters();
    check_writes(nodes, nodes_before({{.node = last_switch.name}}));
  }

  [[nodiscard]] const Frame& frame() const { return frame_; }

 private:
  // Within the frame, whose Enters it notes.
  std::vector<const GraphNode*> nodes_before(const std::vector<Edge>& edges) {
    return ancestors(function_, edges, [&](const Edge& edge) {
      const GraphNode* node = function_.find(edge.node);
      const bool enters = has_role(node, "Enter") && frame_name_of(*node) == name_;
      if (enters) enters_.insert(node);
      return enters;
    });
  }

  // Passes over the Merge of a branch, or of an inner loop.
  void add_variable(const GraphNode& merge) {
    Frame::Variable variable{input_with_role(function_, merge, "Enter"), &merge,
                             input_with_role(function_, merge, "NextIteration")};
    if (!enters_.contains(variable.enter) || variable.next_iteration == nullptr) return;
    if (merge.inputs().size() != 2) refuse("its loop is malformed: ", quote(merge.name), " has too many inputs");
    for (const Reader& reader : readers_[&merge]) {
      if (!has_role(reader.node, "Switch") || reader.input != 0 || port_of(merge, reader.edge) != 0) continue;
      if (input_with_role(function_, *reader.node, "LoopCond") != frame_.condition) continue;
      variable.switches.push_back(reader.node);
      for (const Reader& next : readers_[reader.node]) {
        const bool leaves = has_role(next.node, "Exit") && !next.edge.control && port_of(*reader.node, next.edge) == 0;
        if (leaves) variable.exits.push_back(next.node);
      }
    }
    frame_.variables.push_back(std::move(variable));
  }

  void add_constant_enters() {
    for (const GraphNode* enter : enters_) {
      if (Attributes(*enter).flag("is_constant", false)) frame_.constant_enters.push_back(enter);
    }
  }

  // TensorFlow runs only the part of a loop that the outputs need, where this runs all of it at the first Exit.
  static void check_writes(const std::vector<const GraphNode*>& all, const std::vector<const GraphNode*>& needed) {
    const std::set<const GraphNode*> certain(needed.begin(), needed.end());
    for (const GraphNode* node : all) {
      const bool writes = node->op.starts_with("Assign") || node->op.starts_with("ResourceScatter") ||
                          node->op == "StatefulPartitionedCall";
      if (writes && !certain.contains(node)) {
        refuse("whether ", quote(node->name), " runs depends on which of the loop's results are fetched");
      }
    }
  }

  const Function& function_;
  Readers readers_;
  std::string_view name_;
  std::set<const GraphNode*> enters_;  // In the graph's order, since its nodes are in one array.
  Frame frame_;
};

}  // namespace

const Frame& frame_of(Context& context, const Function& function, const GraphNode& exit) {
  std::shared_ptr<const Opaque>& known = context.frames[&exit];
  if (!known) {
    context.count_work(function.nodes.size());
    known = std::make_shared<const Frame>(FrameFinder(function, exit).frame());
  }
  return dynamic_cast<const Frame&>(*known);
}

}  // namespace weightmap::converter::lowering::tf
