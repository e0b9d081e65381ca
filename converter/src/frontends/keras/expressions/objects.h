// The values of an expression, and what Python itself does with those that are no tensors.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/layers/layer_call.h"

namespace weightmap::converter::lowering::expression {

/// Makes operands, and owns what they point to.
class Objects {
 public:
  explicit Objects(ModelContext& model_context) : context(model_context) {}

  ModelContext& context;

  Operand constant(json::Value value) { return Operand::of(constants_.emplace_back(std::move(value))); }
  Operand tensor(const Value& value) { return Operand::of(tensors_.emplace_back(value)); }
  /// A list of constants is a constant, as in a config. Refuses a huge one.
  Operand list(std::vector<Operand> items);
  /// A value of the config, which must outlive this. A serialised array becomes a tensor.
  Operand saved(const json::Value& value);
  /// A tensor's own value, or that of numbers in lists.
  Value value(const Operand& operand);
  /// As Python's `x.shape`, but a length that only the inputs tell is an integer tensor rather than None.
  Operand shape(const Value& x);

  /// Python's operator on two numbers, strings or lists. Nothing if it is for tensors to compute.
  std::optional<Operand> python_operation(std::string_view sign, const Operand& left, const Operand& right);
  /// An item or a slice of a list or dict.
  Operand item(const Operand& container, const Operand& key);

 private:
  std::deque<json::Value> constants_;
  std::deque<KerasTensor> tensors_;
};

inline bool is_tensor(const Operand& operand) { return operand.kind == Operand::Kind::tensor; }
inline bool is_constant(const Operand& operand) { return operand.kind == Operand::Kind::constant; }
bool is_list(const Operand& operand);
/// True and False count.
bool is_number(const Operand& operand);
/// What `if` decides. Refuses a tensor.
bool truth_of(const Operand& operand);

}  // namespace weightmap::converter::lowering::expression
