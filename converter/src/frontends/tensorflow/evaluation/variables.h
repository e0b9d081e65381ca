// What each variable holds as a run proceeds.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"
#include "converter/src/frontends/tensorflow/evaluation/operand.h"

namespace weightmap::converter::lowering::tf {

class Context;

/// A variable is taken to be constant until a lowering has shown that the graph writes to it. The next one then
/// follows this plan.
struct VariablePlan {
  std::set<std::string> state;             ///< Each run starts from what the one before left.
  std::map<std::string, Refusal> unknown;  ///< Written in a way that is not understood.
};

struct Variable {
  std::string identity;
  const GraphNode* node = nullptr;
  bool by_reference = false;        ///< A TF1 variable, whose node gives its value and not a handle.
  std::optional<Operand> loaded;    ///< Once the model has been loaded, where its init op changes it.
  std::optional<Operand> at_start;  ///< Once a run has read that.
  std::optional<Operand> written;
};

class Variables {
 public:
  Variables(Context& context, const VariablePlan& plan) : context_(context), plan_(plan) {}

  /// For a Variable, VariableV2 or VarHandleOp node.
  Operand handle(const GraphNode& node);
  Operand read(Variable& variable);
  void write(Variable& variable, Operand value);
  /// For a trial run of some nodes, which must leave no effect.
  [[nodiscard]] std::size_t write_count() const { return overwritten_.size(); }
  void undo_writes_after(std::size_t count);
  /// A refused node may have written to the variables that it was given, whose values are then refused as well.
  void assume_written_by(const GraphNode& node, bool has_rule, const Results& inputs, const Operand& refused);

  [[nodiscard]] bool is_loading() const { return loading_; }
  /// Makes what has been written so far, by the init op, the values that the first run starts from.
  void finish_loading();
  /// Hands the state to the graph. Returns the plan to lower again with, if this lowering has shown its own to be
  /// wrong.
  std::optional<VariablePlan> finish_run();

 private:
  Operand loaded_value(const Variable& variable);
  [[nodiscard]] std::int32_t slot_of(const Variable& variable) const;

  Context& context_;
  const VariablePlan& plan_;
  std::map<std::string, Variable> variables_;
  std::vector<std::pair<Variable*, std::optional<Operand>>> overwritten_;  ///< What `written` held before each write.
  bool loading_ = true;
};

}  // namespace weightmap::converter::lowering::tf
