// The loops of TensorFlow 1, which freezing also makes of TensorFlow 2's. The first Exit that is needed runs its loop.
#include <algorithm>

#include "converter/src/frontends/tensorflow/evaluation/result_names.h"
#include "converter/src/frontends/tensorflow/loops/frame.h"
#include "converter/src/frontends/tensorflow/loops/loop.h"
#include "converter/src/frontends/tensorflow/rules.h"

namespace weightmap::converter::lowering::tf {
namespace {

// The first input of a node, after all that the node waits for.
Operand evaluate_input(Scope& scope, const GraphNode& node) {
  const std::vector<Edge> edges = node.edges();
  if (edges.empty() || edges.front().control) refuse("its loop is malformed: ", quote(node.name), " has no input");
  Operand input = scope.evaluate(edges.front());
  for (std::size_t i = 1; i < edges.size(); ++i) {
    Operand awaited = scope.evaluate(edges[i]);
    if (awaited.is_refused() && awaited.refusal->decides_control) throw InheritedRefusal{awaited.refusal};
    if (awaited.is_dead()) return awaited;
  }
  return input;
}

class FrameLoop : public Loop {
 public:
  FrameLoop(Scope& outer, const Frame& frame) : outer_(outer), frame_(frame) {
    for (const Frame::Variable& variable : frame.variables) {
      initial.push_back(evaluate_input(outer, *variable.enter));
      is_invariant.push_back(is_passed_on(variable));
    }
    for (const GraphNode* enter : frame.constant_enters) constants_.push_back(evaluate_input(outer, *enter));
  }

  Operand begin_step(const Results& variables) override {
    outer_.context().count_work(variables.size() + constants_.size());
    step_ = std::make_unique<Scope>(outer_.with_same_feeds());
    for (std::size_t i = 0; i < constants_.size(); ++i) step_->bind(*frame_.constant_enters[i], {constants_[i]});
    for (std::size_t i = 0; i < variables.size(); ++i) {
      step_->bind(*frame_.variables[i].merge, {variables[i]});
      for (const GraphNode* node : frame_.variables[i].switches) step_->bind(*node, {Operand(), variables[i]});
    }
    return evaluate_input(*step_, *frame_.condition);
  }

  Results finish_step() override {
    step_->bind(*frame_.condition, {outer_.context().graph.scalar(1, DType::boolean)});
    Results next;
    for (const Frame::Variable& variable : frame_.variables) {
      next.push_back(evaluate_input(*step_, *variable.next_iteration));
      if (next.back().is_dead()) refuse("its loop is malformed: ", quote(variable.merge->name), " gets no next value");
    }
    return next;
  }

 private:
  [[nodiscard]] bool is_passed_on(const Frame::Variable& variable) const {
    const std::vector<Edge> inputs = variable.next_iteration->inputs();
    if (inputs.empty()) return false;
    const Edge source = edge_behind(outer_.function(), inputs.front());
    const GraphNode* node = outer_.function().find(source.node);
    return std::ranges::count(variable.switches, node) > 0 && port_of(*node, source) == 1;
  }

  Scope& outer_;
  const Frame& frame_;
  Results constants_;
  std::unique_ptr<Scope> step_;
};

Results exit_node(NodeCall& call) {
  const Frame& frame = frame_of(call.context(), call.scope.function(), call.node);
  FrameLoop loop(call.scope, frame);
  const bool on_other_branch = std::ranges::any_of(loop.initial, &Operand::is_dead);
  const Results finals = on_other_branch ? Results(loop.initial.size()) : run_loop(call, loop);
  Results own;
  for (std::size_t i = 0; i < finals.size(); ++i) {
    for (const GraphNode* exit : frame.variables[i].exits) {
      if (exit == &call.node) own = {finals[i]};
      call.scope.bind(*exit, {finals[i]});
    }
  }
  if (own.empty()) refuse("its loop is malformed: it reads no loop variable");
  return own;
}

// A loop binds these nodes itself, so they are reached only by an output that lies inside one.
Results node_inside_loop(NodeCall& /*call*/) { refuse("what is inside a loop has no value outside it"); }

constexpr Rule kFrameRules[] = {
    {"Exit", exit_node, Rule::Takes::nothing},
    {"RefExit", exit_node, Rule::Takes::nothing},
    {"Enter", node_inside_loop, Rule::Takes::nothing},
    {"RefEnter", node_inside_loop, Rule::Takes::nothing},
    {"NextIteration", node_inside_loop, Rule::Takes::nothing},
    {"RefNextIteration", node_inside_loop, Rule::Takes::nothing},
    {"LoopCond", node_inside_loop, Rule::Takes::nothing},
};

}  // namespace

Rules frame_rules() { return kFrameRules; }

}  // namespace weightmap::converter::lowering::tf
