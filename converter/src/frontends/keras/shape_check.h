// Compares lowered shapes with those that the config records. They differ if Keras left an option out of the file.
#pragma once

#include "converter/src/frontends/keras/layers/call_arguments.h"

namespace weightmap::converter::lowering {

/// For one run through one model's calls, which it must be told of in order.
class ShapeCheck {
 public:
  ShapeCheck(const keras::Architecture& architecture, const keras::Graph& model)
      : architecture_(architecture), model_(model) {}

  /// The records say nothing about a nested model that is called on other shapes than it declares.
  void note_input(const keras::Call& input, const Value& given);
  /// Refuses an argument with a tensor whose shape contradicts the record.
  void check(const keras::Argument& argument, const Operand& operand);
  void note_call(const keras::Call& call);

 private:
  const keras::Architecture& architecture_;
  const keras::Graph& model_;
  bool records_apply_ = true;
  /// Since the last record that agreed, there was a layer whose shape may depend on an option that was not saved.
  bool in_doubt_ = false;
};

}  // namespace weightmap::converter::lowering
