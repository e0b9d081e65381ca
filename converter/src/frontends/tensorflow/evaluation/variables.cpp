#include "converter/src/frontends/tensorflow/evaluation/variables.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/evaluation/constants.h"
#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/state.h"
#include "converter/src/operators/text.h"

namespace weightmap::converter::lowering::tf {
namespace {

bool may_write(const GraphNode& node, bool has_rule, const Operand& input, std::size_t position) {
  if (input.kind != Operand::Kind::variable) return false;
  const std::string_view op = node.op;
  if (input.variable->by_reference) return !has_rule || op.starts_with("Assign") || op.starts_with("Ref");
  if (op == "ReadVariableOp" || op.starts_with("ResourceGather") || op == "VariableShape") return false;
  const std::optional<Attribute> read_only = node.attribute("_read_only_resource_inputs");
  return !read_only || std::ranges::count(read_only->integers(), static_cast<std::int64_t>(position)) == 0;
}

bool can_replace(const Operand& old, const Operand& next) {
  const auto fits = [](std::int64_t before, std::int64_t after) { return after == before || after == kUnknown; };
  return old.complex == next.complex && old.value.dtype == next.value.dtype &&
         std::ranges::equal(old.value.shape, next.value.shape, fits);
}

Results variable_node(NodeCall& call) {
  call.attributes.ignore({"dtype", "shape", "container", "shared_name", "debug_name", "allowed_devices"});
  return {call.context().variables.handle(call.node)};
}

Variable& target_of(NodeCall& call) {
  if (call.operand(0).kind != Operand::Kind::variable) refuse("its first input is no variable");
  return *call.operand(0).variable;
}

Results read_variable(NodeCall& call) {
  call.attributes.ignore({"dtype"});
  return {call.context().variables.read(target_of(call))};
}

Results store(NodeCall& call, Operand value) {
  call.attributes.ignore({"dtype", "use_locking", "validate_shape"});
  call.context().variables.write(target_of(call), std::move(value));
  return {call.operand(0)};
}

Results assign(NodeCall& call) {
  const bool loads_asset = call.operand(1).as<AssetPath>() != nullptr && call.context().variables.is_loading();
  return store(call, loads_asset ? call.operand(1) : call.dense(1));
}

Results assign_add(NodeCall& call) { return store(call, call.variable_value(0) + call.input(1)); }
Results assign_sub(NodeCall& call) { return store(call, call.variable_value(0) - call.input(1)); }

Results is_initialised(NodeCall& call) {
  call.attributes.ignore({"dtype"});
  static_cast<void>(call.variable_value(0));  // It refuses one without a value.
  return {call.graph().scalar(1, DType::boolean)};
}

constexpr Rule kVariableRules[] = {
    {"Variable", variable_node},
    {"VariableV2", variable_node},
    {"VarHandleOp", variable_node},
    {"ReadVariableOp", read_variable},
    {"Assign", assign},
    {"AssignVariableOp", assign},
    {"AssignAdd", assign_add},
    {"AssignAddVariableOp", assign_add},
    {"AssignSub", assign_sub},
    {"AssignSubVariableOp", assign_sub},
    {"VarIsInitializedOp", is_initialised},
    {"IsVariableInitialized", is_initialised},
};

}  // namespace

Rules variable_rules() { return kVariableRules; }

Operand Variables::handle(const GraphNode& node) {
  if (!node.function.empty()) refuse("it makes a variable inside a function");
  const std::string identity = context_.program.variable_identity(node);
  Operand operand;
  operand.kind = Operand::Kind::variable;
  operand.variable =
      &variables_.try_emplace(identity, Variable{identity, &node, node.op != "VarHandleOp"}).first->second;
  return operand;
}

Operand Variables::loaded_value(const Variable& variable) {
  if (variable.loaded) return *variable.loaded;
  try {
    if (const auto saved = context_.program.string_variable(*variable.node)) {
      return strings(context_.graph, saved->elements, saved->shape);
    }
    return context_.value_of(context_.program.variable(*variable.node));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return refusal_of(*variable.node, error.what());
  }
}

std::int32_t Variables::slot_of(const Variable& variable) const {
  return narrow(std::distance(plan_.state.begin(), plan_.state.find(variable.identity)));
}

Operand Variables::read(Variable& variable) {
  if (variable.written) return *variable.written;
  if (loading_) return *(variable.loaded = loaded_value(variable));
  if (variable.at_start) return *variable.at_start;
  const auto unknown = plan_.unknown.find(variable.identity);
  Operand value = unknown != plan_.unknown.end() ? unknown->second : loaded_value(variable);
  if (value.is_dense() && plan_.state.contains(variable.identity)) {
    context_.graph.set_layer(variable.node->name);
    value.value = read_state(slot_of(variable), value.value);
  }
  return *(variable.at_start = std::move(value));
}

void Variables::write(Variable& variable, Operand value) {
  overwritten_.emplace_back(&variable, std::exchange(variable.written, std::move(value)));
}

void Variables::undo_writes_after(std::size_t count) {
  for (; overwritten_.size() > count; overwritten_.pop_back()) {
    overwritten_.back().first->written = std::move(overwritten_.back().second);
  }
}

void Variables::assume_written_by(const GraphNode& node, bool has_rule, const Results& inputs, const Operand& refused) {
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (may_write(node, has_rule, inputs[position], position)) {
      write(*inputs[position].variable, Refusal{refused.refusal->reason});
    }
  }
}

void Variables::finish_loading() {
  for (auto& [identity, variable] : variables_) {
    if (variable.written) variable.loaded = std::exchange(variable.written, std::nullopt);
  }
  loading_ = false;
}

std::optional<VariablePlan> Variables::finish_run() {
  VariablePlan next = plan_;
  for (const auto& [identity, variable] : variables_) {
    // What a run leaves matters only if the next one reads it.
    if (!variable.written || !variable.at_start || variable.at_start->is_refused()) continue;
    if (variable.written->is_refused()) {
      next.unknown.emplace(identity, *variable.written->refusal);
    } else if (!variable.at_start->is_dense() || variable.at_start->value.dtype == DType::string) {
      next.unknown.emplace(identity, refusal_of(*variable.node, "the graph changes this variable of strings"));
    } else if (!can_replace(*variable.at_start, *variable.written)) {
      next.unknown.emplace(identity, refusal_of(*variable.node, "the graph changes this variable's shape or dtype"));
    } else if (variable.written->value.id != variable.at_start->value.id && !next.state.insert(identity).second) {
      context_.graph.set_layer(variable.node->name);
      write_state(slot_of(variable), variable.written->value);
    }
  }
  if (next.state.size() != plan_.state.size() || next.unknown.size() != plan_.unknown.size()) return next;
  return std::nullopt;
}

}  // namespace weightmap::converter::lowering::tf
