// One node, as its rule sees it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"
#include "converter/src/frontends/tensorflow/evaluation/operand.h"
#include "converter/src/frontends/tensorflow/evaluation/origin.h"
#include "converter/src/frontends/tensorflow/evaluation/scope.h"
#include "converter/src/graph/builder.h"
#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering::tf {

/// Whatever is missing or of another kind than is asked for refuses the node.
struct NodeCall {
  Scope& scope;
  const GraphNode& node;
  Results operands;  ///< Without the control inputs.
  Attributes attributes;

  [[nodiscard]] Context& context() const { return scope.context(); }
  [[nodiscard]] GraphBuilder& graph() const { return scope.context().graph; }
  [[nodiscard]] std::size_t input_count() const { return operands.size(); }

  [[nodiscard]] const Operand& operand(std::size_t position) const;
  /// Real or complex. A TF1 variable is read.
  [[nodiscard]] Operand dense(std::size_t position) const;
  /// Real numbers, truth values or strings.
  [[nodiscard]] Value input(std::size_t position) const;
  /// Those from `first` up to `end`.
  [[nodiscard]] std::vector<Value> inputs(std::size_t first, std::size_t end) const;
  /// With a last axis of 2.
  [[nodiscard]] Value complex_input(std::size_t position) const;
  [[nodiscard]] bool is_complex(std::size_t position) const { return dense(position).complex; }
  /// What a resource variable holds at this point of the run.
  [[nodiscard]] Value variable_value(std::size_t position) const;

  /// The elements of an input that depends on constants and known lengths alone.
  [[nodiscard]] std::vector<double> numbers(std::size_t position) const;
  [[nodiscard]] Integers integers(std::size_t position) const;
  /// The same, of an input with one element.
  [[nodiscard]] double number(std::size_t position) const;
  [[nodiscard]] std::int64_t integer(std::size_t position) const;
  [[nodiscard]] std::string text(std::size_t position) const;

  [[nodiscard]] Origin origin(std::size_t position) const { return {scope.function(), node, position}; }
  /// The integer along an edge of this node's function, if it is one that lengths decide.
  [[nodiscard]] std::optional<Length> length_at(const Origin& origin) const;

  /// The function that an attribute names.
  const Function& function(std::string_view attribute);
  /// Inlines it. Refused arguments are no error: the results that depend on them are refused.
  [[nodiscard]] Results call(const Function& function, Results arguments) const;
};

/// Reads a TF1 variable, and throws for anything else that is no array.
Operand as_dense(Context& context, const Operand& operand);

}  // namespace weightmap::converter::lowering::tf
