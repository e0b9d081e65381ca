#include "converter/src/frontends/tensorflow/loops/loop.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/loops/collect.h"
#include "converter/src/frontends/tensorflow/loops/recognise.h"
#include "converter/src/frontends/tensorflow/loops/trial.h"

namespace weightmap::converter::lowering::tf {
namespace {

[[noreturn]] void refuse_long_loop() {
  refuse("its loop is no standard RNN, and has more than ", kMaxUnrolledSteps, " steps to write out");
}

// For a step that has begun. What is refused in the body, such as a training flag that has no value, may be all that
// kept the loop from being recognised, so that reason comes first.
[[noreturn]] void refuse_unknown_count(Context& context, Loop& loop, const Results& variables, bool is_open_length) {
  const std::size_t earlier_writes = context.variables.write_count();
  const Results next = loop.finish_step();
  context.variables.undo_writes_after(earlier_writes);
  for (std::size_t i = 0; i < next.size(); ++i) {
    const bool is_array = !loop.is_invariant[i] && (variables[i].is_dense() || variables[i].is_refused());
    if (is_array && next[i].is_refused()) throw InheritedRefusal{next[i].refusal};
  }
  if (!is_open_length) refuse("the number of its loop's steps depends on the model's inputs");
  refuse(
      "its loop is no standard RNN, and runs over a length that is left open; give the input a fixed shape, as in "
      "--input-node 'NODE[1,20,8]'");
}

Results unroll(Context& context, Loop& loop, const std::optional<Trial>& trial) {
  const Length count = trial ? trial->step_count() : Length::opaque();
  if (count.known().value_or(0) > kMaxUnrolledSteps) refuse_long_loop();
  Results variables = loop.initial;
  for (std::int64_t step = 0;; ++step) {
    const Value condition = as_dense(context, loop.begin_step(variables)).value;
    if (condition.dtype != DType::boolean || condition.rank() != 0) refuse("its loop's condition is no truth value");
    if (!context.graph.can_read(condition)) refuse_unknown_count(context, loop, variables, !count.is_opaque());
    if (context.graph.read(condition).front() == 0) return variables;
    if (step == kMaxUnrolledSteps) refuse_long_loop();
    variables = loop.finish_step();
  }
}

// For a loop that writes no variable, so that giving up on it leaves only its results unknown.
Results unroll_or_refusals(const NodeCall& call, Loop& loop, const Trial& trial) {
  try {
    return unroll(call.context(), loop, trial);
  } catch (const InheritedRefusal& inherited) {
    return Results(loop.initial.size(), Refusal{inherited.refusal->reason});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return Results(loop.initial.size(), refusal_of(call.node, error.what()));
  }
}

}  // namespace

Results run_loop(const NodeCall& call, Loop& loop) {
  const std::optional<Trial> trial = try_step(call.context(), loop);
  call.graph().set_layer(call.node.name);
  if (auto collected = trial ? collect_at_once(call.context(), loop, *trial) : std::nullopt) return *collected;
  const std::optional<Finals> finals = trial ? recognise_rnn(call.context(), loop, *trial) : std::nullopt;
  if (!trial || !finals) return unroll(call.context(), loop, trial);

  // What the loop computes besides its cells is unrolled, and stays in the graph only if something reads it.
  const bool complete = std::ranges::all_of(*finals, [](const auto& final) { return final.has_value(); });
  Results results = complete ? Results(finals->size()) : unroll_or_refusals(call, loop, *trial);
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = (*finals)[i].value_or(results[i]);
  return results;
}

Edge edge_behind(const Function& function, Edge edge) {
  constexpr int kLongestChain = 32;  // A damaged graph may have a cycle of them.
  for (int steps = 0; steps < kLongestChain; ++steps) {
    // In a function, a bare name is an argument's.
    const GraphNode* node = !function.name.empty() && edge.result.empty() ? nullptr : function.find(edge.node);
    if (node == nullptr || node->op != "Identity" || node->inputs().empty()) break;
    edge = node->inputs().front();
  }
  return edge;
}

}  // namespace weightmap::converter::lowering::tf
