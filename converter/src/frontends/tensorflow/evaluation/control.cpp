// The nodes that pass values on without computing: constants, identities, calls and branches.
#include <algorithm>

#include "converter/src/frontends/tensorflow/nodes/padded_rows.h"
#include "converter/src/frontends/tensorflow/rules.h"

namespace weightmap::converter::lowering::tf {
namespace {

constexpr std::string_view kComputedBranch = "which branch it takes depends on the model's inputs";

Results constant_node(NodeCall& call) {
  call.attributes.ignore({"value", "dtype", "shape", "memory_region_name"});
  return {call.context().constant(call.node)};
}

Results unfed_placeholder(NodeCall& /*call*/) { refuse("nothing feeds it"); }

Results default_value(NodeCall& call) {
  call.attributes.ignore({"dtype", "shape"});
  return {call.operand(0)};
}

Results identities(NodeCall& call) {
  call.attributes.ignore({"message"});
  Results results = call.operands;
  for (Operand& result : results) {
    if (result.variable != nullptr && result.variable->by_reference) result.kind = Operand::Kind::read_only;
  }
  return results;
}

Results same_reference(NodeCall& call) { return {call.operand(0)}; }

Results printed(NodeCall& call) {
  call.attributes.ignore({"U", "message", "first_n", "summarize"});
  return {call.operand(0)};
}

Results no_operation(NodeCall& /*call*/) { return {}; }

Results call_function(NodeCall& call) {
  call.attributes.ignore({"Tin", "Tout", "config", "config_proto", "executor_type"});
  return call.call(call.function("f"), call.operands);
}

// Before TensorFlow 1.13, a call was a node with the function's name as its operation.
Results call_by_name(NodeCall& call) { return call.call(call.context().function(call.node.op), call.operands); }

double branch_selector(NodeCall& call, std::size_t position) {
  if (!call.graph().can_read(call.input(position))) refuse(kComputedBranch);
  return call.number(position);
}

Results take_branch(NodeCall& call, std::string_view name) {
  call.attributes.ignore({"Tin", "Tout", "output_shapes"});
  return call.call(call.context().function(name), {call.operands.begin() + 1, call.operands.end()});
}

Results if_node(NodeCall& call) {
  const std::string_view when_true = call.attributes.required("then_branch").function();
  const std::string_view when_false = call.attributes.required("else_branch").function();
  // TensorFlow takes any other array that has elements as true.
  if (call.input(0).rank() != 0) refuse("its condition is no scalar");
  if (!call.graph().can_read(call.input(0))) {
    call.attributes.ignore({"Tin", "Tout", "output_shapes"});
    const Context& context = call.context();
    if (auto fitted = fold_pad_or_cut(call, context.function(when_true), context.function(when_false)))
      return {*fitted};
  }
  return take_branch(call, branch_selector(call, 0) != 0 ? when_true : when_false);
}

// An index that is out of range takes the last branch.
Results case_node(NodeCall& call) {
  const std::vector<std::string_view> branches = call.attributes.required("branches").functions();
  if (branches.empty()) refuse("it has no branches");
  const double index = branch_selector(call, 0);
  const bool in_range = index >= 0 && index < static_cast<double>(branches.size());
  return take_branch(call, in_range ? branches[static_cast<std::size_t>(index)] : branches.back());
}

Results switch_node(NodeCall& call) {
  const Operand& condition = call.operand(1);
  if (condition.is_refused() || !call.graph().can_read(call.input(1))) {
    const Refusal why = condition.is_refused() ? *condition.refusal : refusal_of(call.node, kComputedBranch);
    throw InheritedRefusal{std::make_shared<const Refusal>(Refusal{why.reason, true})};
  }
  Results sides(2);
  sides[call.number(1) != 0 ? 1 : 0] = call.operand(0);
  return sides;
}

Results merge_node(NodeCall& call) {
  const auto refused = std::ranges::find_if(call.operands, &Operand::is_refused);
  // Whichever branch is taken, what follows runs. An assertion is such a branch, whose value nothing reads.
  if (refused != call.operands.end()) return Results(2, Refusal{refused->refusal->reason});
  const auto is_live = [](const Operand& operand) { return !operand.is_dead(); };
  const auto live = std::ranges::find_if(call.operands, is_live);
  if (live == call.operands.end()) return Results(2);
  if (std::ranges::count_if(call.operands, is_live) > 1) refuse("several of its inputs have a value");
  return {*live, call.graph().scalar(static_cast<double>(live - call.operands.begin()), DType::i32)};
}

constexpr Rule kControlRules[] = {
    {"Const", constant_node},
    {"HostConst", constant_node},
    {"ImmutableConst", constant_node},
    {"Placeholder", unfed_placeholder},
    {"PlaceholderV2", unfed_placeholder},
    {"PlaceholderWithDefault", default_value},
    {"Identity", identities, Rule::Takes::refusals},
    {"IdentityN", identities, Rule::Takes::refusals},
    {"StopGradient", identities, Rule::Takes::refusals},
    {"PreventGradient", identities, Rule::Takes::refusals},
    {"CheckNumerics", identities, Rule::Takes::refusals},
    {"GuaranteeConst", identities, Rule::Takes::refusals},
    {"RefIdentity", same_reference},
    {"Print", printed, Rule::Takes::refusals},
    {"NoOp", no_operation},
    {"ControlTrigger", no_operation, Rule::Takes::anything},
    {"PartitionedCall", call_function, Rule::Takes::refusals},
    {"StatefulPartitionedCall", call_function, Rule::Takes::refusals},
    {"If", if_node, Rule::Takes::refusals},
    {"StatelessIf", if_node, Rule::Takes::refusals},
    {"Case", case_node, Rule::Takes::refusals},
    {"StatelessCase", case_node, Rule::Takes::refusals},
    {"Switch", switch_node, Rule::Takes::refusals},
    {"RefSwitch", switch_node, Rule::Takes::refusals},
    {"Merge", merge_node, Rule::Takes::anything},
    {"RefMerge", merge_node, Rule::Takes::anything},
};

}  // namespace

Rules control_rules() { return kControlRules; }

const Rule kCallByName{"", call_by_name, Rule::Takes::refusals};

}  // namespace weightmap::converter::lowering::tf
